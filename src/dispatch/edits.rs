//! Watching the uncommitted edits that tasks wait for.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use super::reconcile::Edit;
use crate::base::time::Time;
use crate::git::Checkout;
use crate::team::{Concern, Run};

/// Looking takes a run of git, so it is not done more often.
const FRESH: Duration = Duration::from_secs(1);
/// A person who has saved a file this lately is taken to be at work on it.
const LATELY: Duration = Duration::from_secs(120);

/// What was last seen, and when.
#[derive(Default)]
pub(super) struct Edits {
    seen: HashMap<u32, Edit>,
    at: Time,
}

impl Edits {
    /// How the edit of each such concern stands, by the concern's number.
    pub fn of(&mut self, run: Run, now: Time) -> HashMap<u32, Edit> {
        if self.at.age(now) >= FRESH {
            (self.seen, self.at) = (HashMap::new(), now);
        }
        for (number, concern) in &run.concerns {
            if let Concern::Edited { root, files, .. } = concern {
                self.seen.entry(*number).or_insert_with(|| look(root, files, &run.config.target));
            }
        }
        self.seen.clone()
    }
}

fn look(root: &Path, files: &[String], target: &str) -> Edit {
    let holder =
        Checkout::open(root).filter(|holder| holder.branch().is_ok_and(|own| own.as_deref() == Some(target)));
    let Some(holder) = holder else { return Edit::Gone };
    let Ok(changes) = holder.changes() else { return Edit::Left };
    let changed = changes.iter().filter(|change| files.iter().any(|file| change.is_at(Path::new(file))));
    let ignored = files.iter().filter(|file| holder.has_uncommitted(file)).map(Path::new);
    let edited: Vec<&Path> = changed.map(|change| change.file.as_path()).chain(ignored).collect();
    let age = |file: &&Path| root.join(file).metadata().ok()?.modified().ok()?.elapsed().ok();
    match edited.iter().filter_map(age).min() {
        _ if edited.is_empty() => Edit::Gone,
        Some(age) if age < LATELY => Edit::InHand,
        _ => Edit::Left,
    }
}
