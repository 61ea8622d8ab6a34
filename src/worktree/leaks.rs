//! Finding a copied file that would make a worktree's checks test the primary checkout.
//!
//! Such checks pass whatever the worktree holds, so broken work would land as green.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use crate::base::editable::{self, head};
use crate::git::{Checkout, GitError};
use crate::hub::files::resolved;

/// A file that `.worktreeinclude` copies, and that leads back to where it was copied from.
#[derive(Debug, thiserror::Error)]
#[error(
    "{}, which .worktreeinclude copies into worktrees, {} {}, so checks there would test that checkout and \
     not their own",
    .file.display(), .route.verb(), .target.display()
)]
pub struct Leak {
    /// From the root of the checkout.
    pub file: PathBuf,
    pub route: Route,
    pub target: PathBuf,
}

/// How a file leads back. The most telling comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Route {
    EditableInstall,
    Link,
    Interpreter,
}

impl Route {
    fn verb(self) -> &'static str {
        match self {
            Self::EditableInstall => "is an editable install of",
            Self::Link => "is a link to",
            Self::Interpreter => "is run by",
        }
    }
}

impl Leak {
    /// What to do about it.
    pub fn fix(&self) -> &'static str {
        match self.route {
            Route::Link => {
                "make the link relative, inside the checkout; or take it out of .worktreeinclude, and have \
                 `setup` make it"
            }
            Route::EditableInstall | Route::Interpreter => {
                "take that environment out of .worktreeinclude, and run `fleet init`: its `setup` gives each \
                 worktree its own"
            }
        }
    }
}

/// The most telling leak among the files that are copied from `source` into each worktree.
pub fn find(source: &Checkout) -> Result<Option<Leak>, GitError> {
    let copied = source.included()?;
    if copied.is_empty() {
        return Ok(None);
    }
    let tracked = source.resolve("HEAD")?.map(|head| source.files_at(&head)).transpose()?;
    let origin = Origin { checkout: source, tracked: tracked.unwrap_or_default() };
    let leak = |file: &PathBuf| {
        let (route, target) = origin.route_from(file)?;
        Some(Leak { file: file.clone(), route, target })
    };
    Ok(copied.iter().filter_map(leak).min_by_key(|leak| leak.route))
}

/// The checkout that files are copied from.
struct Origin<'a> {
    checkout: &'a Checkout,
    tracked: BTreeSet<PathBuf>,
}

impl Origin<'_> {
    fn route_from(&self, file: &Path) -> Option<(Route, PathBuf)> {
        let path = self.checkout.root.join(file);
        let about = path.symlink_metadata().ok()?;
        if about.is_symlink() {
            let target = path.read_link().ok()?;
            let direct = self.source_at(file, &target).map(|source| (Route::Link, source));
            direct.or_else(|| Some((Route::EditableInstall, self.installed_in(file, &target)?)))
        } else if editable::is_record(file) {
            Some((Route::EditableInstall, self.installed_by(file)?))
        } else if about.is_file() && about.permissions().mode() & 0o111 != 0 {
            // The interpreter is itself a link out of its environment, so only its folder is resolved.
            let is_here = |program: &&Path| program.parent().is_some_and(|dir| self.inside(dir).is_some());
            Some((Route::Interpreter, interpreters(&head(&path)?).find(is_here)?.to_owned()))
        } else {
            None
        }
    }

    /// The source of this checkout that `file` installs.
    fn installed_by(&self, file: &Path) -> Option<PathBuf> {
        editable::named_paths(&self.checkout.root.join(file))
            .iter()
            .find_map(|target| self.source_at(file, target))
    }

    /// An editable install of `target` in a virtual environment that every worktree would share through `link`.
    fn installed_in(&self, link: &Path, target: &Path) -> Option<PathBuf> {
        let environment = self.checkout.root.join(link);
        let shared = leaves(link, target) && environment.join("pyvenv.cfg").is_file();
        if !shared {
            return None;
        }
        editable::records_under(&environment).iter().find_map(|file| self.installed_by(file))
    }

    /// The tracked file, or folder of them, that `target` reaches when the copy of `file` names it.
    fn source_at(&self, file: &Path, target: &Path) -> Option<PathBuf> {
        if !leaves(file, target) {
            return None;
        }
        let worktree = super::parent(self.checkout.repository()).join("any");
        let from = |root: &Path| Some(folded(&root.join(file.parent()?).join(target)));
        let is_source = |path: &PathBuf| {
            self.inside(path).is_some_and(|inner| {
                self.tracked.range(inner.clone()..).next().is_some_and(|first| first.starts_with(inner))
            })
        };
        [from(&worktree), from(&self.checkout.root)].into_iter().flatten().find(is_source)
    }

    /// Where `path` is, from the root of this checkout or of the primary one.
    fn inside(&self, path: &Path) -> Option<PathBuf> {
        let path = resolved(path);
        let roots = [&self.checkout.root, self.checkout.repository()];
        roots.iter().find_map(|root| path.strip_prefix(root).ok()).map(Path::to_owned)
    }
}

/// Whether `target`, as `file` names it, is absolute or climbs out of the checkout.
fn leaves(file: &Path, target: &Path) -> bool {
    let path = folded(&file.with_file_name(target));
    path.is_absolute() || path.starts_with("..")
}

/// `path` with each `..` taken off the name before it. The folders need not exist.
fn folded(path: &Path) -> PathBuf {
    let mut folded = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir if folded.file_name().is_some() => drop(folded.pop()),
            part => folded.push(part),
        }
    }
    folded
}

/// The programs that a script's first line names. Where a path is too long for that line, or has a
/// space, Python's installers put it in an `exec` on the second.
fn interpreters(script: &str) -> impl Iterator<Item = &Path> {
    let mut lines = script.strip_prefix("#!").unwrap_or_default().lines();
    let first = lines.next().unwrap_or_default().split_whitespace();
    let second = lines.next().and_then(|line| line.strip_prefix("'''exec'")).unwrap_or_default();
    let words = first.chain(second.split(['\'', '"']).map(str::trim));
    words.map(Path::new).filter(|word| word.is_absolute())
}
