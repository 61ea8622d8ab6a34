//! Breaking the files of a scratch worktree, to see whether its checks notice.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::WorktreeError;
use crate::git::Checkout;
use crate::hub::IoContext;

/// Writes broken versions of files, and takes them back.
pub struct Breaker<'a> {
    checkout: &'a Checkout,
    /// Each file, with every size that it has had.
    sizes: HashSet<(PathBuf, usize)>,
}

impl<'a> Breaker<'a> {
    pub fn new(checkout: &'a Checkout) -> Self {
        Self { checkout, sizes: HashSet::new() }
    }

    /// Replaces the file at `path`, from the top. Returns whether it did: a link is left alone, since it may lead out of the
    /// worktree.
    pub fn write(&mut self, path: &Path, mut text: String) -> Result<bool, WorktreeError> {
        let file = self.checkout.root.join(path);
        let is_plain = file.is_file() && file.canonicalize().is_ok_and(|real| real == file);
        if is_plain {
            // Python takes a file for the one that it has compiled if their sizes and their times in seconds agree.
            self.sizes.insert((path.to_owned(), file.metadata().at("read", &file)?.len() as usize));
            while !self.sizes.insert((path.to_owned(), text.len())) {
                text.push('\n');
            }
            std::fs::write(&file, text).at("write", &file)?;
        }
        Ok(is_plain)
    }

    /// Takes back whatever git sees as changed.
    pub fn restore(&self) -> Result<(), WorktreeError> {
        Ok(self.checkout.scrub()?)
    }
}
