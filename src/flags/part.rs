//! What part each changed file plays in its project.

use std::path::Path;

use super::change::{Change, File};
use super::definition::{self, manifest};
use super::suite::Suite;
use crate::base::toolchain;

/// The part that a file plays.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Part {
    /// A test, or what tests read.
    Test,
    /// It defines the checks, or what the project depends on.
    Machinery,
    Document,
    Code,
    /// Anything else. It may be a part of the product, or decide what is tested.
    Data,
}

/// The files of a change, each with its part.
pub(super) struct Parted<'c>(Vec<(&'c File, Part)>);

impl<'c> Parted<'c> {
    pub fn of(change: &'c Change, suite: &Suite) -> Self {
        let part = |file: &File| match file.path() {
            _ if suite.has(file) => Part::Test,
            _ if !definition::put_back(change, file).is_empty() => Part::Machinery,
            path if manifest::pins_dependencies(path) && !manifest::is_a_makefile(path) => Part::Machinery,
            path if toolchain::is_code(Path::new(path)) => Part::Code,
            path if toolchain::is_document(path) => Part::Document,
            _ => Part::Data,
        };
        Self(change.files.iter().map(|file| (file, part(file))).collect())
    }

    pub fn files(&self, part: Part) -> impl Iterator<Item = &'c File> {
        self.0.iter().filter(move |(_, own)| *own == part).map(|(file, _)| *file)
    }

    pub fn has(&self, part: Part) -> bool {
        self.files(part).next().is_some()
    }

    /// The files of code that differ in more than comments and the tests inside them.
    pub fn rewritten(&self) -> impl Iterator<Item = &'c File> {
        self.files(Part::Code).filter(|file| !file.keeps_its_code())
    }

    /// The data that the changed code has no visible use for: it does not name it, and is in another folder.
    pub fn strays(&self) -> Vec<&'c File> {
        let top = |file: &'c File| file.path().split_once('/').map(|(top, _)| top);
        let is_used = |data: &'c File| {
            let name = data.path().rsplit('/').next().unwrap_or_default();
            let uses = |code: &'c File| {
                top(code).is_some_and(|own| Some(own) == top(data))
                    || code.sides().any(|side| side.text.contains(name))
            };
            self.files(Part::Code).any(uses)
        };
        self.files(Part::Data).filter(|data| self.has(Part::Code) && !is_used(data)).collect()
    }
}
