//! Writing back to a source that a task is done, or no longer is. Only the bytes that say so change.

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::item::Item;
use super::{Document, Format, Selection, SourceError};
use crate::base::text::without_bom;
use crate::git::{Checkout, Commit};

/// A source in a repository, as a landing finds it again in a worktree of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WriteBack {
    /// From the top of the repository.
    pub path: PathBuf,
    pub format: Format,
    pub selection: Selection,
}

/// A file, from the top of its worktree, and all that it is to hold.
pub struct Rewrite {
    pub file: PathBuf,
    pub text: String,
}

impl WriteBack {
    /// The ids of the items that `commit` lists as open.
    pub fn open_items(&self, repository: &Checkout, commit: &Commit) -> HashSet<String> {
        let documents = self.format.documents(&repository.root.join(&self.path)).unwrap_or_default();
        let committed = |Document { path, .. }| {
            let text = repository.file_at(commit, path.strip_prefix(&repository.root).ok()?.to_str()?)?;
            Some(Document { path, text: without_bom(&text).to_owned() })
        };
        let documents: Vec<Document> = documents.into_iter().filter_map(committed).collect();
        let mut items =
            self.format.read(&documents, &self.selection).map(|list| list.items).unwrap_or_default();
        super::give_unique_ids(&mut items);
        items
            .into_iter()
            .filter(|item| item.marks.iter().any(|mark| mark.done.is_some()))
            .map(|item| item.id)
            .collect()
    }

    /// What marks the item `id` as done in the worktree at `root`.
    pub fn done(&self, root: &Path, id: &str, title: &str) -> Result<Rewrite, SourceError> {
        let item = self.find(root, id, title)?;
        rewrite(
            root,
            &item,
            item.marks.iter().filter_map(|mark| Some((mark.span.clone(), mark.done.clone()?))),
        )
    }

    /// What puts its marks back as they were in the text that `earlier` gives for its file.
    pub fn undone(
        &self,
        root: &Path,
        (id, title): (&str, &str),
        earlier: impl FnOnce(&Path) -> Option<String>,
    ) -> Result<Rewrite, SourceError> {
        let (item, gone) = (self.find(root, id, title)?, || SourceError::Gone(id.to_owned()));
        let path = item.file.clone().ok_or_else(gone)?;
        let text = earlier(path.strip_prefix(root).unwrap_or(&path)).ok_or_else(gone)?;
        let before = [Document { path, text: without_bom(&text).to_owned() }];
        let old = self.among(&before, id, title)?;
        // A log that is only added to has no bytes to put back.
        if old.marks.len() != item.marks.len()
            || old.marks.iter().any(|mark| mark.span.start == before[0].text.len())
        {
            return Err(gone());
        }
        let pairs = item.marks.iter().zip(&old.marks);
        rewrite(
            root,
            &item,
            pairs.map(|(now, then)| (now.span.clone(), before[0].text[then.span.clone()].to_owned())),
        )
    }

    fn find(&self, root: &Path, id: &str, title: &str) -> Result<Item, SourceError> {
        self.among(&self.format.documents(&root.join(&self.path))?, id, title)
    }

    /// A number may have passed to another item since, so the title must agree too.
    fn among(&self, documents: &[Document], id: &str, title: &str) -> Result<Item, SourceError> {
        let mut items = self.format.read(documents, &self.selection)?.items;
        super::give_unique_ids(&mut items);
        let found =
            items.into_iter().find(|item| item.id == id && item.title == title && !item.marks.is_empty());
        found.ok_or_else(|| SourceError::Gone(id.to_owned()))
    }
}

fn rewrite(
    root: &Path,
    item: &Item,
    edits: impl Iterator<Item = (Range<usize>, String)>,
) -> Result<Rewrite, SourceError> {
    let gone = || SourceError::Gone(item.id.clone());
    // A link may lead anywhere.
    let path = item.file.as_ref().and_then(|file| file.canonicalize().ok()).ok_or_else(gone)?;
    let file = path.strip_prefix(root).map_err(|_| gone())?.to_owned();
    let mut text = std::fs::read_to_string(&path).map_err(|source| SourceError::Io { path, source })?;
    let (mark, mut edits) = (text.len() - without_bom(&text).len(), edits.collect::<Vec<_>>());
    edits.sort_by_key(|(span, _)| std::cmp::Reverse(span.start));
    for (span, new) in edits {
        text.get(mark + span.start..mark + span.end).ok_or_else(gone)?;
        text.replace_range(mark + span.start..mark + span.end, &new);
    }
    Ok(Rewrite { file, text })
}
