//! The order in which new tasks start: apart from the files that others are in, and the longest chain first.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::Observations;
use crate::team::{Mark, Role, Task, TaskId, TaskSpec, Team, graph};

/// How many ready tasks are weighed against each other, besides one for each free seat.
const LOOK_AHEAD: usize = 64;

/// The tasks that can start now, in the order in which to offer them `free` developers' seats.
pub(super) fn ready<'t>(team: &'t Team, seen: &Observations, free: usize) -> Vec<&'t Task> {
    let mut ready: Vec<&Task> = team.ready_to_dispatch().collect();
    if free == 0 || ready.is_empty() {
        return ready;
    }
    let behind = chain_lengths(team);
    ready.sort_by_key(|task| Reverse(behind.get(task.id()).copied().unwrap_or(0)));
    if !team.lands_continuously() {
        return ready;
    }
    let rest = ready.split_off(ready.len().min(free + LOOK_AHEAD));
    let mut spoken_for: Vec<&str> = Vec::new();
    for task in team
        .tasks
        .underway()
        .filter(|task| task.is_started() && !task.waits_for_the_council() && !task.stopped)
    {
        let changing = seen.changing.get(task.id()).into_iter().flatten().map(String::as_str);
        spoken_for.extend(named_paths(&task.spec).chain(task.changed_files()).chain(changing));
    }
    let (mut apart, mut colliding) = (Vec::new(), Vec::new());
    for task in ready {
        let is_its_own = |path: &&str| {
            team.foundation_for(task).is_some_and(|first| first.changed_files().any(|own| own == *path))
        };
        let shared: Vec<&str> = named_paths(&task.spec)
            .filter(|path| spoken_for.iter().any(|other| meet(path, other) && !is_its_own(other)))
            .collect();
        // Once a conflict in a file has had to go back, tasks take turns in it.
        if shared.iter().any(|path| team.contested.iter().any(|file| meet(path, file))) {
            continue;
        }
        spoken_for.extend(
            named_paths(&task.spec)
                .filter(|path| apart.len() < free && (shared.is_empty() || !shared.contains(path))),
        );
        if shared.is_empty() { &mut apart } else { &mut colliding }.push(task);
    }
    let is_for_a_developer = |task: &&Task| {
        task.spec.assigned_to.as_ref().and_then(|to| team.role_of(to)) == Some(Role::Developer)
    };
    // Those further down name files that have not been looked at.
    let rest = rest.into_iter().filter(|task| {
        team.contested.is_empty() || !is_for_a_developer(task) || named_paths(&task.spec).next().is_none()
    });
    apart.into_iter().chain(colliding).chain(rest).collect()
}

/// For each pending task that others wait for, how many do so in a row.
fn chain_lengths(team: &Team) -> HashMap<&TaskId, usize> {
    let pending = || team.tasks.marked(Mark::PENDING);
    if pending().all(|task| task.spec.depends_on.is_empty()) {
        return HashMap::new();
    }
    graph::chain_lengths(&pending().map(|task| &task.spec).collect::<Vec<_>>())
}

/// The words of a task's text that look like the path of a file or a folder.
pub fn named_paths(spec: &TaskSpec) -> impl Iterator<Item = &str> {
    let texts = [&spec.title].into_iter().chain(&spec.description).chain(&spec.criteria);
    // The paragraph that says which list it came from names that file for every task.
    let paragraphs =
        texts.flat_map(|text| text.split("\n\n")).filter(|text| !text.starts_with(crate::source::FILE_LABEL));
    let words = paragraphs.flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && !"._-/".contains(c)));
    words.map(|word| word.trim_start_matches("./").trim_end_matches('.')).filter(|word| {
        let has_extension = |(stem, end): (&str, &str)| {
            stem.len() > 1 && end.starts_with(char::is_alphabetic) && end.len() <= 5
        };
        !word.starts_with('/') && (word.contains('/') || word.rsplit_once('.').is_some_and(has_extension))
    })
}

/// Whether two paths may be the same file, or one is a folder that holds the other. A task may name a file without its folders.
fn meet(a: &str, b: &str) -> bool {
    let (a, b) = (std::path::Path::new(a), std::path::Path::new(b));
    a.ends_with(b) || b.ends_with(a) || a.starts_with(b) || b.starts_with(a)
}
