//! The graph that the tasks' `depends_on` make. Every walk of it is here, and none recurses, since a chain may be
//! 10,000 tasks long.

use std::collections::{HashMap, HashSet};

use super::{Task, TaskId, TaskSpec, Team};

/// The most tasks of a cycle that are named.
const LONGEST_RING: usize = 21;

/// Why some tasks cannot be put in order.
#[derive(Debug)]
pub enum GraphError {
    Duplicate(TaskId),
    UnknownDependency {
        task: TaskId,
        on: TaskId,
        known: Vec<TaskId>,
    },
    /// Its first task is also its last.
    Cycle(Vec<TaskId>),
}

/// The tasks in waves. Each is in the first wave that comes after all that it depends on.
pub fn waves<'s>(specs: &[&'s TaskSpec]) -> Result<Vec<Vec<&'s TaskId>>, GraphError> {
    let mut places = HashMap::with_capacity(specs.len());
    for (place, spec) in specs.iter().enumerate() {
        if places.insert(spec.id.key(), place).is_some() {
            return Err(GraphError::Duplicate(spec.id.clone()));
        }
    }
    let mut dependents = vec![Vec::new(); specs.len()];
    let mut unmet = vec![0; specs.len()];
    for (place, spec) in specs.iter().enumerate() {
        for on in &spec.depends_on {
            let Some(first) = places.get(&on.key()) else {
                let known = specs.iter().map(|spec| spec.id.clone()).collect();
                return Err(GraphError::UnknownDependency { task: spec.id.clone(), on: on.clone(), known });
            };
            dependents[*first].push(place);
            unmet[place] += 1;
        }
    }
    let mut waves = Vec::new();
    let mut wave: Vec<usize> = (0..specs.len()).filter(|place| unmet[*place] == 0).collect();
    while !wave.is_empty() {
        waves.push(wave.iter().map(|place| &specs[*place].id).collect());
        for done in std::mem::take(&mut wave) {
            for &place in &dependents[done] {
                unmet[place] -= 1;
                if unmet[place] == 0 {
                    wave.push(place);
                }
            }
        }
        wave.sort_unstable();
    }
    // Whatever is left waits for another that is left, so a long enough walk ends on a cycle.
    let next = |place: &usize| {
        let firsts = specs[*place].depends_on.iter().filter_map(|id| places.get(&id.key()));
        firsts.copied().find(|first| unmet[*first] > 0)
    };
    let walk = |from| std::iter::successors(from, next);
    let on_cycle = walk(unmet.iter().position(|count| *count > 0)).skip(specs.len());
    let Some(start) = on_cycle.take(specs.len()).min() else { return Ok(waves) };
    let between = walk(next(&start)).take_while(|place| *place != start);
    let ring = [start].into_iter().chain(between).take(LONGEST_RING).chain([start]);
    Err(GraphError::Cycle(ring.map(|place| specs[place].id.clone()).collect()))
}

/// The tasks among `specs` that depend on `task`, directly or through others among them, in their order.
pub fn dependents<'s>(specs: &[&'s TaskSpec], task: &TaskId) -> Vec<&'s TaskId> {
    let mut direct: HashMap<String, Vec<&TaskId>> = HashMap::new();
    for spec in specs {
        for on in &spec.depends_on {
            direct.entry(on.key()).or_default().push(&spec.id);
        }
    }
    let mut found = HashSet::new();
    let mut left = vec![task];
    while let Some(id) = left.pop() {
        let more = direct.remove(&id.key()).unwrap_or_default();
        found.extend(more.iter().copied());
        left.extend(more);
    }
    specs.iter().map(|spec| &spec.id).filter(|id| found.contains(id)).collect()
}

/// For each of `specs`, how many others among them depend on it in a row.
pub fn chain_lengths<'s>(specs: &[&'s TaskSpec]) -> HashMap<&'s TaskId, usize> {
    let places: HashMap<String, usize> =
        specs.iter().enumerate().map(|(place, spec)| (spec.id.key(), place)).collect();
    let firsts =
        |place: usize| specs[place].depends_on.iter().filter_map(|id| places.get(&id.key()).copied());
    let (mut unmeasured, mut lengths) = (vec![0_usize; specs.len()], vec![0; specs.len()]);
    for first in (0..specs.len()).flat_map(firsts) {
        unmeasured[first] += 1;
    }
    let mut measured: Vec<usize> = (0..specs.len()).filter(|place| unmeasured[*place] == 0).collect();
    while let Some(place) = measured.pop() {
        for first in firsts(place) {
            lengths[first] = lengths[first].max(lengths[place] + 1);
            unmeasured[first] -= 1;
            measured.extend((unmeasured[first] == 0).then_some(first));
        }
    }
    specs.iter().map(|spec| &spec.id).zip(lengths).collect()
}

impl Team {
    /// The tasks that `task` depends on, depth first. The walk goes past a task only if `goes_past` says so.
    pub fn dependencies(&self, task: &Task, goes_past: impl Fn(&Task) -> bool) -> Vec<&Task> {
        let mut found = Vec::new();
        let mut seen = HashSet::new();
        let mut left: Vec<&TaskId> = task.spec.depends_on.iter().rev().collect();
        while let Some(id) = left.pop() {
            let Some(other) = self.task(id).filter(|other| seen.insert(other.id())) else { continue };
            found.push(other);
            if goes_past(other) {
                left.extend(other.spec.depends_on.iter().rev());
            }
        }
        found
    }

    /// The tasks that are `wanted` and depend on `task`, directly or through others that are.
    pub fn dependents(&self, task: &Task, wanted: impl Fn(&Task) -> bool) -> Vec<&Task> {
        let specs: Vec<&TaskSpec> =
            self.tasks.iter().filter(|each| wanted(each)).map(|each| &each.spec).collect();
        dependents(&specs, task.id()).into_iter().filter_map(|id| self.task(id)).collect()
    }

    /// `task`, and then the unfinished tasks that wait for it.
    pub fn with_dependents<'t>(&'t self, task: &'t Task) -> Vec<&'t Task> {
        [vec![task], self.dependents(task, |each| !each.status.is_done())].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word is a task's id, and then the ids that it depends on.
    fn specs(words: &str) -> Vec<TaskSpec> {
        let spec = |word: &str| {
            let mut ids = word.chars().map(|id| id.to_string().parse().unwrap());
            let spec = TaskSpec::new(ids.next().unwrap(), String::new());
            TaskSpec { depends_on: ids.collect(), ..spec }
        };
        words.split(' ').map(spec).collect()
    }

    fn joined<'i>(ids: impl IntoIterator<Item = &'i TaskId>) -> String {
        ids.into_iter().map(TaskId::as_str).collect()
    }

    #[test]
    fn a_diamond_is_walked_once_in_any_letter_case() {
        let specs = specs("dBC ba ca a e");
        let specs: Vec<_> = specs.iter().collect();
        assert_eq!(waves(&specs).unwrap().into_iter().map(joined).collect::<Vec<_>>(), ["ae", "bc", "d"]);
        assert_eq!(joined(dependents(&specs, &"A".parse().unwrap())), "dbc");
    }

    #[test]
    fn a_cycle_is_named_from_its_first_task_without_those_that_only_wait_for_it() {
        for (words, expected) in [("ab bc cd db", "bcdb"), ("aa", "aa"), ("x ab ba", "aba")] {
            let specs = specs(words);
            let Err(GraphError::Cycle(ring)) = waves(&specs.iter().collect::<Vec<_>>()) else {
                panic!("{words}")
            };
            assert_eq!(joined(&ring), expected);
        }
    }
}
