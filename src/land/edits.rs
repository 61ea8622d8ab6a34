//! Landing on a branch that a person has checked out, and is working in.

use std::path::Path;
use std::time::Duration;

use super::{Lander, QueueItem};
use crate::git::{Advance, Change, Checkout, Commit, GitError};
use crate::hub::outside;
use crate::source::Rewrite;

/// For how long a run waits for a git command of the person's, such as a commit whose editor is open.
const LONGEST_COMMAND: Duration = Duration::from_secs(15 * 60);

impl Lander<'_> {
    /// Whether a run should wait for git to finish with `branch`.
    pub(super) fn is_target_busy(&self, branch: &str) -> bool {
        self.run.is_some() && self.repository.busy_for(branch).is_some_and(|span| span < LONGEST_COMMAND)
    }

    /// The files of `item` that are in the way of `edits`.
    pub(super) fn in_the_way(
        &self,
        item: &QueueItem,
        (holder, edits): (&Checkout, &[Change]),
    ) -> Result<Vec<String>, GitError> {
        let changed = item.base.as_ref().map(|base| self.repository.changed_paths(base, &item.commit));
        let mut files = changed.transpose()?.unwrap_or_default();
        files.retain(|file| {
            edits.iter().any(|edit| edit.is_at(Path::new(file))) || holder.has_uncommitted(file)
        });
        // Any other edit of its list is kept beside the new mark.
        if let Some((list, _)) = &item.write_back {
            let staged = edits.iter().filter(|edit| edit.partly_staged && edit.file.starts_with(&list.path));
            files.extend(staged.map(Change::path));
        }
        Ok(files)
    }

    /// Moves `branch` from `old` to `new`, which lands `items`, though their list is among the `edits` in `holder`. The
    /// person's copy keeps their edit, and gets the marks too.
    pub(super) fn advance_past_list(
        &self,
        (holder, edits): (&Checkout, &[Change]),
        branch: &str,
        (old, new): (&Commit, &Commit),
        items: &[&QueueItem],
    ) -> Result<Option<Advance>, GitError> {
        let Some((list, _)) =
            items.iter().find_map(|item| item.write_back.as_ref().filter(|(_, undo)| undo.is_none()))
        else {
            return Ok(None);
        };
        let mut marked = self.repository.changed_paths(old, new)?;
        marked.retain(|file| {
            Path::new(file).starts_with(&list.path) && edits.iter().any(|edit| edit.is_at(Path::new(file)))
        });
        if marked.is_empty() {
            return Ok(None);
        }
        let advance = holder.advance_keeping(branch, (old, new), &marked)?;
        for item in items.iter().filter(|item| advance == Advance::Done && item.write_back.is_some()) {
            let named = item.id.as_ref().zip(item.title.as_ref());
            // An item that the person has reworded is theirs to tick.
            if let Some(Ok(Rewrite { file, text })) =
                named.map(|(id, title)| list.done(&holder.root, id.as_str(), title))
            {
                self.roster.hub.ok_or_warn(outside::write_through(&holder.root.join(file), text.as_bytes()));
            }
        }
        Ok(Some(advance))
    }
}
