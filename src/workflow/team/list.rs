//! Keeping a submission from changing which items of the run's own list are done.

use std::path::Path;

use crate::flags::{Change, Flag};
use crate::git::{Checkout, Commit, GitError};
use crate::team::Team;

/// Takes the ticks that were made since `base` out of the last commit of `checkout`, which must be clean.
pub(super) fn unmark(team: &Team, checkout: &Checkout, base: &Commit) -> Result<(), GitError> {
    let mut rewrites = Vec::new();
    for (file, unmarked, _) in tampered(team, checkout, base, &checkout.require_commit("HEAD")?)? {
        rewrites.extend(unmarked.map(|text| (file.into(), text)));
    }
    if rewrites.is_empty() { Ok(()) } else { checkout.amend(&rewrites) }
}

/// The flag for a change that takes open items out of the list, or deletes the plan.
pub(super) fn flag(
    team: &Team,
    checkout: &Checkout,
    (base, commit): (&Commit, &Commit),
    change: &Change,
) -> Result<Option<Flag>, GitError> {
    let Some(path) = team.list_path() else { return Ok(None) };
    let items: Vec<String> =
        tampered(team, checkout, base, commit)?.into_iter().flat_map(|(.., items)| items).collect();
    let has_plan = |commit| checkout.file_at(commit, &path.to_string_lossy()).is_some();
    let deletes_plan = team.list().is_none() && has_plan(base) && !has_plan(commit);
    Ok((deletes_plan || !items.is_empty()).then(|| Flag::items_dropped(change, path, &items)).flatten())
}

/// A changed file of the list, its text with the marks put back, and the items that it has lost.
type Tampered = (String, Option<String>, Vec<String>);

fn tampered(
    team: &Team,
    checkout: &Checkout,
    base: &Commit,
    commit: &Commit,
) -> Result<Vec<Tampered>, GitError> {
    let Some(list) = team.list() else { return Ok(Vec::new()) };
    let mut files = checkout.changed_since(base, commit)?;
    files.retain(|file| list.covers(&checkout.root, Path::new(file)));
    let compare = |file: String| {
        let (path, before) = (checkout.root.join(&file), checkout.file_at(base, &file)?);
        // The worktree's copy has the line ends that git expects to be given back.
        let after =
            Some(&path).filter(|path| !path.is_symlink()).and_then(|path| std::fs::read_to_string(path).ok());
        let found = list.tampering(path, &before, after.as_deref());
        Some((file, found.unmarked, found.dropped))
    };
    Ok(files.into_iter().filter_map(compare).collect())
}
