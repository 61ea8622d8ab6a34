//! What a task has lost a race to: the tasks that landed while it was being built, and where they meet it.

use std::collections::BTreeSet;

use super::trailers::DONE;
use super::{QueueItem, resolve};
use crate::git::{Checkout, Commit, GitError};
use crate::team::{Fault, Race, TaskId};

/// How many bytes of the winners' diff the developer is shown, and how many of them are named.
const SHOWN: usize = 6000;
const MOST_WINNERS: usize = 10;
/// Most tasks add a file to one of these, and those do not get in each other's way.
const TEST_FOLDERS: [&str; 5] = ["test", "tests", "__tests__", "spec", "e2e"];

/// The conflict that `item` would have with `other`, if it would have one that needs judgement.
pub fn foresee(repository: &Checkout, item: &QueueItem, other: &Commit) -> Option<Fault> {
    let fork = repository.merge_base(&item.commit, other)?;
    // What it was built on may have landed in another form.
    let base = item.base.as_ref().filter(|_| item.is_founded_on_landed_work).unwrap_or(&fork);
    let files = (fork != *other).then(|| resolve::foresee(repository, other, (base, &item.commit)))?;
    (!files.is_empty()).then_some(Fault::Conflict { files })
}

/// The race that `item` may have lost if it meets `fault` on `tip`, with what its developer is to be shown. There is none
/// if the target has not moved, or if the developer was told of that before and has not caught up.
pub fn find(
    repository: &Checkout,
    item: &QueueItem,
    tip: &Commit,
    fault: &Fault,
) -> Result<Option<(Race, String)>, GitError> {
    let base = item.base.clone().or_else(|| repository.merge_base(&item.commit, tip));
    let Some(base) = base.filter(|_| item.task.is_some() && !item.is_proposal) else { return Ok(None) };
    let is_behind =
        item.lost_to.as_ref().is_some_and(|lost_to| !repository.is_ancestor(lost_to, &item.commit));
    if is_behind || repository.content_of(&base)? == repository.content_of(tip)? {
        return Ok(None);
    }
    let paths = match fault {
        Fault::Conflict { files } => files.clone(),
        Fault::Check { .. } | Fault::Hidden { .. } => meeting_places(repository, &base, &item.commit, tip)?,
        _ => return Ok(None),
    };
    let (race, diff) = landed_between(repository, &base, tip, paths)?;
    Ok(Some((race, format!("What has landed since you began:\n{diff}"))))
}

/// The tasks that have changed `paths` on the way from `base` to `tip`, and the beginning of that diff.
pub fn landed_between(
    repository: &Checkout,
    base: &Commit,
    tip: &Commit,
    paths: Vec<String>,
) -> Result<(Race, String), GitError> {
    let mut race = Race { target: tip.clone(), winners: Vec::new(), paths };
    for landing in repository.trailers(tip, Some(base), &[DONE])?.iter().take(20 * MOST_WINNERS) {
        let Some(before) = repository.resolve(&format!("{}^", landing.commit))? else { continue };
        let files = repository.changed_since(&before, &landing.commit)?;
        if race.paths.is_empty() || files.iter().any(|file| race.covers(file)) {
            race.winners.extend(landing.value.split(' ').next().and_then(|id| id.parse::<TaskId>().ok()));
        }
        if race.winners.len() == MOST_WINNERS {
            break;
        }
    }
    let mut files = repository.changed_since(base, tip)?;
    files.retain(|file| race.paths.is_empty() || race.covers(file));
    if files.is_empty() {
        return Ok((race, String::new()));
    }
    let paths = files.iter().take(100).map(|file| format!(":(top,literal){file}"));
    let diff = repository.diff(base, tip, &["--no-color", "--no-ext-diff"]).args(paths).text()?;
    let cut = if diff.len() > SHOWN { "\n[…]" } else { "" };
    Ok((race, format!("{}{cut}", &diff[..diff.floor_char_boundary(SHOWN)])))
}

/// The files that both sides have changed since `base`, and the folders to which both have added one, as with migrations.
fn meeting_places(
    repository: &Checkout,
    base: &Commit,
    ours: &Commit,
    theirs: &Commit,
) -> Result<Vec<String>, GitError> {
    let places = |commit| {
        let place = |delta: crate::git::Delta| match (delta.before, delta.after) {
            (Some(changed), _) => Some(changed.path),
            (None, added) => Some(Race::folder_of(&added?.path)),
        };
        Ok::<BTreeSet<String>, GitError>(
            repository.deltas(base, commit)?.into_iter().filter_map(place).collect(),
        )
    };
    let is_for_tests =
        |place: &&String| place.ends_with('/') && place.split('/').any(|name| TEST_FOLDERS.contains(&name));
    Ok(places(ours)?.intersection(&places(theirs)?).filter(|place| !is_for_tests(place)).cloned().collect())
}
