//! The task lists that people already have.
//!
//! Each [`Format`] is one file that reads a [`Document`] into [`Item`]s. A [`Listing`] then settles what can
//! be run and accounts for the rest, and a [`WriteBack`] marks what has landed. An item has no field that is run.

mod backlog;
mod beads;
mod checklist;
mod csv;
mod document;
mod issues;
mod item;
mod json;
mod kiro;
mod listing;
mod markdown;
mod marking;
mod openspec;
mod order;
mod ralph;
mod sdd;
mod shape;
mod spec_kit;
mod tampering;
mod taskmaster;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

pub use document::Document;
use item::List;
pub use item::{Aside, FILE_LABEL, HEADING_LABEL, Item, Note, ORDER_LABEL, slug};
pub use listing::{Listing, uncommitted};
pub use marking::{Rewrite, WriteBack};
use serde::{Deserialize, Serialize};

use crate::base::name::{Word, implementations, words};
use crate::base::text::{commas, count, some};
use crate::forge::issues::Filter;
use crate::forge::{Forge, ForgeError};
use crate::git::Checkout;

implementations! {
    /// A kind of task list.
    Format, fn reader() -> dyn Reader {
        Checklist = "checklist" in checklist,
        SpecKit = "spec-kit" in spec_kit,
        Kiro = "kiro" in kiro,
        OpenSpec = "openspec" in openspec,
        Taskmaster = "taskmaster" in taskmaster,
        Ralph = "ralph" in ralph,
        Backlog = "backlog" in backlog,
        Beads = "beads" in beads,
        Sdd = "sdd" in sdd,
        Csv = "csv" in csv,
    }
}

/// What a format has to provide.
pub trait Reader {
    /// The files that it would read in `folder`.
    fn files_in(&self, folder: &Path) -> Vec<PathBuf> {
        first_of(folder, &["tasks.md"])
    }

    /// Whether `document` is in this format, and on what grounds.
    fn recognises(&self, document: &Document) -> Option<Sign>;

    /// All its items, finished ones too.
    fn read(&self, document: &Document, selection: &Selection) -> Result<List, SourceError>;

    /// What all spellings of one id have in common.
    fn key(&self, id: &str) -> String {
        id.to_lowercase()
    }
}

/// Grounds for taking a file to be in a format, the weakest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sign {
    Faint,
    Content,
    /// It is where that format's tool keeps it.
    Place,
}

words! {
    /// What one task of a checklist is.
    #[derive(Default)]
    Grouping { #[default] Item = "item", Heading = "heading" }
}

/// How a source is to be divided, and which of its lists is meant.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    pub by: Grouping,
    pub tag: Option<String>,
}

/// Where the tasks of a run came from, if not from a plan file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Origin {
    Files(Format, Selection),
    Issues(Filter),
}

/// What is to be read.
pub enum Input {
    Document(Document),
    Folder(PathBuf),
}

/// Why a source cannot be read, or written back to.
#[derive(Debug, thiserror::Error)]
pub enum SourceError {
    #[error("it is none of the kinds of list that can be read: {}", commas(Format::ALL))]
    Unknown,
    #[error("it could be any of {}", commas(.0))]
    Ambiguous(Vec<Format>),
    #[error("it holds no file of {0}")]
    NoFiles(Format),
    #[error(
        "it has no checkboxes, which are list items that begin `- [ ] `, and no headings such as `## Task 1`"
    )]
    NoBoxes,
    #[error("its tasks are inside the Markdown code fence on line {0}; take that fence away")]
    Fenced(usize),
    #[error("it is not clear whether its tasks are its {} or its {}", count(*.boxes, "checkbox item"), count(*.headings, "section"))]
    Unclear { boxes: usize, headings: usize },
    #[error("\"{item}\" comes after \"{name}\", which could be any of: {}", some(.candidates, 10))]
    WhichItem { item: String, name: String, candidates: Vec<String> },
    #[error("it has no column called Title or Summary")]
    NoTitles,
    #[error(
        "the row on line {0} has more cells than there are columns; put quotes around a cell that holds the separator"
    )]
    LongRow(usize),
    #[error("a quote in the row on line {0} is not closed")]
    OpenQuote(usize),
    #[error("it is not valid JSON: {0}")]
    Json(String),
    #[error("{place} has no \"{key}\"")]
    Missing { place: String, key: &'static str },
    #[error("in {place}, \"{key}\" must be true or false")]
    NoFlag { place: String, key: &'static str },
    #[error("{}; its tags are {}", .given.as_ref().map_or("it has several tags, so --tag must choose".into(), |tag| format!("it has no tag {tag}")), commas(.known))]
    Tag { given: Option<String>, known: Vec<String> },
    #[error("{flag} is for {wanted}, and this is {found}")]
    Inapplicable { flag: &'static str, wanted: Format, found: Format },
    #[error("this clone has no such ref; get it with `git fetch origin {0}:{0}`")]
    NoRef(String),
    #[error("it no longer has {0} as it was planned")]
    Gone(String),
    #[error("cannot read {}: {source}", .path.display())]
    Io { path: PathBuf, source: std::io::Error },
}

impl Input {
    /// The mission graph that the git ref `name` holds.
    pub fn of_ref(repository: &Checkout, name: &str) -> Result<Self, SourceError> {
        let text =
            repository.resolve(name).ok().flatten().and_then(|commit| repository.file_at(&commit, sdd::LOG));
        let text = text.ok_or_else(|| SourceError::NoRef(name.to_owned()))?;
        Ok(Self::Document(Document { path: name.into(), text }))
    }

    /// Reads it as `format` and `by` say, or else as it shows itself to be. Its files are named from `root`.
    pub fn read(
        self,
        format: Option<Format>,
        (by, tag): (Option<Grouping>, Option<String>),
        root: &Path,
    ) -> Result<(Listing, Origin), SourceError> {
        if let Self::Document(document) = &self
            && let Some(line) = document.fence_around_tasks()
        {
            return Err(SourceError::Fenced(line));
        }
        let format = format.map_or_else(|| self.recognise(), Ok)?;
        let flags = [
            ("--by", by == Some(Grouping::Heading), Format::Checklist),
            ("--tag", tag.is_some(), Format::Taskmaster),
        ];
        if let Some((flag, _, wanted)) =
            flags.into_iter().find(|(_, is_given, wanted)| *is_given && *wanted != format)
        {
            return Err(SourceError::Inapplicable { flag, wanted, found: format });
        }
        let documents = match self {
            Self::Document(document) => vec![document],
            Self::Folder(folder) => format.documents(&folder)?,
        };
        let by = match (by, format, documents.first()) {
            (None, Format::Checklist, Some(only)) => shape::decide(&markdown::Outline::of(&only.text))?,
            (by, ..) => by.unwrap_or_default(),
        };
        let selection = Selection { by, tag };
        let mut list = format.read(&documents, &selection)?;
        let origin = Origin::Files(format, Selection { tag: list.tag.take(), ..selection });
        Ok((Listing::of(list, &|id| format.reader().key(id), root), origin))
    }

    fn recognise(&self) -> Result<Format, SourceError> {
        let sign = |reader: &dyn Reader| match self {
            Self::Document(document) => reader.recognises(document),
            Self::Folder(folder) => {
                reader.files_in(folder).iter().find_map(|file| reader.recognises(&Document::load(file).ok()?))
            }
        };
        let signs: Vec<_> =
            Format::ALL.iter().filter_map(|format| Some((sign(format.reader())?, *format))).collect();
        let best = signs.iter().map(|(sign, _)| *sign).max();
        match (
            &signs
                .iter()
                .filter(|(sign, _)| Some(*sign) == best)
                .map(|(_, format)| *format)
                .collect::<Vec<_>>()[..],
            self,
        ) {
            ([only], _) => Ok(*only),
            ([], Self::Document(document)) if document.has_ending(&["json"]) => {
                json::Json::parse(&document.text).and(Err(SourceError::Unknown))
            }
            ([], _) => Err(SourceError::Unknown),
            (several, _) => Err(SourceError::Ambiguous(several.into())),
        }
    }
}

impl Origin {
    /// Whether `other`, if it is read from the same place, is the same list. An edit may change how that is divided.
    pub fn is_same_list(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Files(_, ours), Self::Files(_, theirs)) => ours.tag == theirs.tag,
            _ => self == other,
        }
    }
}

/// The open issues that `filter` admits.
pub fn of_issues(forge: &Forge, filter: Filter) -> Result<(Listing, Origin), ForgeError> {
    Ok((Listing::of(issues::read(forge, &filter)?, &str::to_owned, Path::new("")), Origin::Issues(filter)))
}

impl Format {
    fn documents(self, path: &Path) -> Result<Vec<Document>, SourceError> {
        let files = if path.is_dir() { self.reader().files_in(path) } else { vec![path.to_owned()] };
        if files.is_empty() {
            return Err(SourceError::NoFiles(self));
        }
        files.iter().map(|file| Document::load(file)).collect()
    }

    fn read(self, documents: &[Document], selection: &Selection) -> Result<List, SourceError> {
        let mut whole = List::default();
        for document in documents {
            let List { title, opening, items, notes, tag } = self.reader().read(document, selection)?;
            let file = document.path.is_absolute().then(|| document.path.clone());
            whole.items.extend(items.into_iter().map(|item| Item { file: file.clone(), ..item }));
            whole.notes.extend(notes);
            (whole.title, whole.opening, whole.tag) = (title, opening, tag);
        }
        Ok(whole)
    }
}

/// Makes each id one that a task can have, and no other has. Returns those that were given twice.
fn give_unique_ids(items: &mut [Item]) -> Vec<String> {
    let (mut taken, mut repeats, mut repeated) = (HashSet::new(), HashMap::new(), Vec::new());
    for item in items {
        let wanted = if item::is_id(&item.id) { item.id.clone() } else { item::slug(&item.id) };
        item.id.clone_from(&wanted);
        while !taken.insert(item.id.to_lowercase()) {
            let number = repeats.entry(wanted.to_lowercase()).and_modify(|number| *number += 1).or_insert(2);
            if *number == 2 && item.aside.is_none() {
                repeated.push(wanted.clone());
            }
            item.id = format!("{wanted}-{number}");
        }
    }
    repeated
}

/// The first of `names` that is in `folder`, if any is.
fn first_of(folder: &Path, names: &[&str]) -> Vec<PathBuf> {
    names.iter().map(|name| folder.join(name)).find(|path| path.exists()).into_iter().collect()
}

/// What is in `folder`, by name.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut all: Vec<_> =
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    all.sort();
    all
}

#[cfg(test)]
mod tests;
