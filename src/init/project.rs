//! A project as a new worktree will find it: what is committed, and nothing else.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::base::text::without_bom;
use crate::base::toolchain::{self, Toolchain};
use crate::git::{Checkout, Commit, GitError};

/// One commit of a repository.
pub struct Tree<'a> {
    pub checkout: &'a Checkout,
    pub commit: Commit,
    files: BTreeSet<PathBuf>,
}

impl<'a> Tree<'a> {
    /// The commit that `checkout` is on.
    pub fn head(checkout: &'a Checkout) -> Result<Self, GitError> {
        let commit = checkout.require_commit("HEAD")?;
        Ok(Self { checkout, files: checkout.files_at(&commit)?, commit })
    }

    /// The project in `folder`, which is given from the root.
    pub fn project(&self, folder: &Path) -> Project<'_> {
        Project { tree: self, folder: folder.to_owned() }
    }
}

/// One folder of a [`Tree`]. Its methods take and give paths from that folder.
#[derive(Clone)]
pub struct Project<'a> {
    pub tree: &'a Tree<'a>,
    pub folder: PathBuf,
}

impl<'a> Project<'a> {
    /// Every file in it, at any depth.
    pub fn files(&self) -> impl Iterator<Item = &'a Path> {
        let from_here = self.tree.files.range(self.folder.clone()..);
        from_here.map_while(|file| file.strip_prefix(&self.folder).ok())
    }

    /// Whether it has this file.
    pub fn has(&self, file: &str) -> bool {
        self.tree.files.contains(&self.folder.join(file))
    }

    /// The text of a file, or nothing if it has none of that name.
    pub fn read(&self, file: &str) -> String {
        let Tree { checkout, commit, .. } = self.tree;
        let path = self.folder.join(file);
        let text = self.has(file).then(|| checkout.file_at(commit, &path.to_string_lossy())).flatten();
        without_bom(&text.unwrap_or_default()).to_owned()
    }

    /// The toolchains that its own files point to.
    pub fn toolchains(&self) -> Vec<&'static Toolchain> {
        toolchain::recognise(|file| self.has(file))
    }

    /// Whether it has a lock file of `toolchain`.
    pub fn is_locked_by(&self, toolchain: &Toolchain) -> bool {
        toolchain.locks.iter().any(|lock| self.has(lock))
    }

    /// Itself, and then each folder above it, up to the root.
    pub fn outwards(&self) -> impl Iterator<Item = Self> {
        self.folder.ancestors().map(|folder| self.tree.project(folder))
    }

    /// The folders directly in it, each with its name.
    pub fn folders(&self) -> Vec<(&'a str, Self)> {
        let nested = self.files().filter(|file| file.iter().count() > 1);
        let names: BTreeSet<&str> = nested.filter_map(|file| file.iter().next()?.to_str()).collect();
        names.into_iter().map(|name| (name, self.tree.project(&self.folder.join(name)))).collect()
    }
}
