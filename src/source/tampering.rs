//! What a task has done to the list that it came from. Only a landing may mark an item as done.

use std::path::{Path, PathBuf};

use super::item::{Aside, Item};
use super::{Document, WriteBack};
use crate::base::text::without_bom;

/// How one file of a list has been changed.
#[derive(Debug, Default, PartialEq)]
pub struct Tampering {
    /// Its text with every mark as it was, if any has been changed.
    pub unmarked: Option<String>,
    /// The titles of the open items that are gone, or that would still be closed.
    pub dropped: Vec<String>,
}

impl WriteBack {
    /// Whether `file`, from the top of the worktree at `root`, is one of the list's or may have been.
    pub fn covers(&self, root: &Path, file: &Path) -> bool {
        let is_read = || self.format.reader().files_in(&root.join(&self.path)).contains(&root.join(file));
        file == self.path || (file.starts_with(&self.path) && (!root.join(file).exists() || is_read()))
    }

    /// Compares the text of the file at `path` with what it was `before`. `None` stands for a file that is gone.
    pub fn tampering(&self, path: PathBuf, before: &str, after: Option<&str>) -> Tampering {
        let items = |text: &str| {
            let document = [Document { path: path.clone(), text: without_bom(text).to_owned() }];
            let mut items =
                self.format.read(&document, &self.selection).map(|list| list.items).unwrap_or_default();
            super::give_unique_ids(&mut items);
            items
        };
        let is_same = |a: &Item, b: &Item| (&a.id, &a.title) == (&b.id, &b.title);
        let (old_items, old_text, after) = (items(before), without_bom(before), after.unwrap_or_default());
        let mut edits = Vec::new();
        for item in items(after) {
            let Some(old) =
                old_items.iter().find(|old| is_same(old, &item) && old.marks.len() == item.marks.len())
            else {
                continue;
            };
            // A log that is only added to has no bytes to put back.
            let pairs =
                item.marks.into_iter().zip(&old.marks).filter(|(_, then)| then.span.start < old_text.len());
            edits.extend(pairs.filter_map(|(now, then)| Some((now.span, old_text.get(then.span.clone())?))));
        }
        edits.sort_by_key(|(span, _)| std::cmp::Reverse(span.start));
        edits.dedup();
        let (mut text, offset) = (after.to_owned(), after.len() - without_bom(after).len());
        for (span, old) in edits {
            let span = offset + span.start..offset + span.end;
            if text.get(span.clone()).is_some() {
                text.replace_range(span, old);
            }
        }
        let left = items(&text);
        let is_dropped = |old: &&Item| {
            old.aside != Some(Aside::Finished)
                && !left.iter().any(|item| is_same(old, item) && item.aside == old.aside)
        };
        Tampering {
            dropped: old_items.iter().filter(is_dropped).map(|item| item.title.clone()).collect(),
            unmarked: (text != after).then_some(text),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::Format;

    fn tampering(after: Option<&str>) -> Tampering {
        let list =
            WriteBack { path: "TODO.md".into(), format: Format::Checklist, selection: Default::default() };
        list.tampering(
            "/TODO.md".into(),
            "\u{feff}- [ ] One\r\n  - [ ] Part\r\n- [x] Two\r\n- [ ] Three\r\n",
            after,
        )
    }

    #[test]
    fn marks_are_put_back_and_other_edits_stay() {
        let found = tampering(Some(
            "\u{feff}Intro\r\n\r\n- [x] One\r\n  - [X] Part\r\n- [ ] Two\r\n- [ ] Three\r\n- [ ] Four\r\n",
        ));
        let expected =
            "\u{feff}Intro\r\n\r\n- [ ] One\r\n  - [ ] Part\r\n- [x] Two\r\n- [ ] Three\r\n- [ ] Four\r\n";
        assert_eq!(found, Tampering { unmarked: Some(expected.into()), dropped: Vec::new() });
    }

    #[test]
    fn an_open_item_that_is_gone_is_named() {
        assert_eq!(tampering(Some("- [ ] One\n  - [ ] Part\n")).dropped, ["Three"]);
        assert_eq!(tampering(None).dropped, ["One", "Three"]);
    }
}
