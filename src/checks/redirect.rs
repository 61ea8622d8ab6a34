//! Keeping what runs in a worktree from being led into the person's checkout.
//!
//! A shell that has direnv or an active virtual environment names that checkout in `PYTHONPATH`, `PATH` and the
//! like. A check that inherited those would test the person's files, and pass whatever the worktree holds.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::base::{editable, inherited, toolchain};
use crate::git::{Checkout, Note};
use crate::hub::files::resolved;

/// The variables that say where things are kept, and not where code is.
const LEFT_ALONE: [&str; 7] = ["LEGION_", "CYBERLEGION_", "GIT_", "XDG_", "DIRENV_", "TMPDIR", "OLDPWD"];

/// Turns a path in the person's checkout into the same path in one worktree.
pub struct Redirect {
    checkouts: Vec<PathBuf>,
    worktree: PathBuf,
}

impl Redirect {
    /// Leads into `worktree`, from the primary checkout and from the one that it is a copy of.
    pub fn into(worktree: &Checkout) -> Self {
        let home = inherited::variable("HOME").map(|home| resolved(Path::new(&home)));
        let mut checkouts: Vec<PathBuf> =
            worktree.note(Note::Source).map(PathBuf::from).into_iter().collect();
        checkouts.push(worktree.repository().to_owned());
        // Where the home directory is itself a checkout, every tool is in it.
        checkouts.retain(|root| {
            *root != worktree.root
                && root.join(".git").exists()
                && !home.as_ref().is_some_and(|home| home.starts_with(root))
        });
        Self { checkouts, worktree: worktree.root.clone() }
    }

    /// The inherited variables that must change, each with its new value, or with none if it is to be unset.
    pub fn variables(&self) -> Vec<(String, Option<String>)> {
        if self.checkouts.is_empty() {
            return Vec::new();
        }
        let mut changed = Vec::new();
        for (name, value) in inherited::all() {
            let (Some(name), Some(value)) = (name.to_str(), value.to_str()) else { continue };
            let new = self.list(value);
            if toolchain::SHARED_OUTPUTS.contains(&name) && new == value && Path::new(value).is_absolute() {
                changed.push((name.to_owned(), None));
            } else if new != value && !LEFT_ALONE.iter().any(|prefix| name.starts_with(prefix)) {
                changed.push((name.to_owned(), Some(new)));
            }
        }
        let installed = self.editable_installs();
        if !installed.is_empty() {
            let own = inherited::variable("PYTHONPATH").map(|path| self.list(&path.to_string_lossy()));
            let path: Vec<String> = own.into_iter().chain(installed).collect();
            changed.retain(|(name, _)| name != "PYTHONPATH");
            changed.push(("PYTHONPATH".to_owned(), Some(path.join(":"))));
        }
        changed
    }

    /// `text` with the worktree's path wherever it had a checkout's.
    pub fn text(&self, text: &str) -> String {
        self.replace(text, |_| true)
    }

    /// Redirects the paths in a check's command line. That may also name a file which only the checkout has.
    pub fn command(&self, command: &str) -> String {
        self.replace(command, |rest| {
            let inside =
                rest.split(|c: char| c.is_whitespace() || ":;&|)'\"".contains(c)).next().unwrap_or_default();
            self.worktree.join(inside.trim_start_matches('/')).exists()
        })
    }

    /// Changes each path that `is_wanted`, which is given all the text after the checkout's part of it.
    fn replace(&self, text: &str, is_wanted: impl Fn(&str) -> bool) -> String {
        let (worktree, mut text) = (self.worktree.to_string_lossy(), text.to_owned());
        for checkout in self.checkouts.iter().filter_map(|root| root.to_str()) {
            let is_in_a_name = |c: char| c.is_alphanumeric() || "._-".contains(c);
            let starts: Vec<usize> = text.rmatch_indices(checkout).map(|(start, _)| start).collect();
            for start in starts {
                let (before, after) = (&text[..start], &text[start + checkout.len()..]);
                // A longer path may end in the same way, and an option such as `-I` may come right before it.
                let word = before.rsplit(|c: char| !is_in_a_name(c) && c != '/').next().unwrap_or_default();
                let is_whole = !word.trim_matches('/').contains('/') && !after.starts_with(is_in_a_name);
                if is_whole
                    && is_wanted(after)
                    && (!word.starts_with('/') || word.ends_with('/'))
                    && !text[start..].starts_with(&*worktree)
                {
                    text.replace_range(start..start + checkout.len(), &worktree);
                }
            }
        }
        text
    }

    /// As [`Redirect::text`], for a list like `PATH`, whose items may also lead there through a link.
    fn list(&self, value: &str) -> String {
        let item = |item: &str| match self.text(item) {
            same if same == item => self.path(Path::new(item)).unwrap_or(same),
            changed => changed,
        };
        value.split(':').map(item).collect::<Vec<_>>().join(":")
    }

    fn path(&self, path: &Path) -> Option<String> {
        let real = Some(path).filter(|path| path.is_absolute()).map(resolved)?;
        let inside = self.checkouts.iter().find_map(|root| real.strip_prefix(root).ok())?;
        let is_source = !real.starts_with(&self.worktree) && !inside.starts_with(".git");
        is_source.then(|| self.worktree.join(inside).components().collect::<PathBuf>().display().to_string())
    }

    /// The worktree's own folders of what a Python on the `PATH` has installed from a checkout with `pip install -e`.
    /// Python looks in `PYTHONPATH` before it follows such an install.
    fn editable_installs(&self) -> Vec<String> {
        let path = inherited::variable("PATH").unwrap_or_default();
        let prefixes = std::env::split_paths(&path).filter_map(|bin| Some(bin.parent()?.to_owned()));
        let of_user = inherited::variable("HOME").map(|home: OsString| Path::new(&home).join(".local"));
        let shared = prefixes.chain(of_user).filter(|prefix| self.path(prefix).is_none());
        let records = shared.flat_map(|prefix| editable::records_under(&prefix));
        let mut folders: Vec<String> = records
            .flat_map(|record| editable::import_folders(&record))
            .filter_map(|folder| self.path(&folder))
            .collect();
        folders.dedup();
        folders
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_path_into_the_checkout_is_changed() {
        let redirect =
            Redirect { checkouts: vec!["/no/shop".into()], worktree: "/no/shop.worktrees/a".into() };
        for (value, expected) in [
            ("/no/shop/src:/lib:/no/shop", "/no/shop.worktrees/a/src:/lib:/no/shop.worktrees/a"),
            (
                "-I/no/shop/include --x=/no/shop/y",
                "-I/no/shop.worktrees/a/include --x=/no/shop.worktrees/a/y",
            ),
            ("sqlite:////no/shop/dev.db", "sqlite:////no/shop.worktrees/a/dev.db"),
        ] {
            assert_eq!(redirect.list(value), expected);
        }
        for same in ["/no/shop2", "/no/shop.worktrees/b", "/mnt/no/shop/src", "/a/b/no/shop", "shop", ""] {
            assert_eq!(redirect.list(same), same);
        }
    }
}
