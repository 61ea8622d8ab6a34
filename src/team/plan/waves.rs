//! The order in which a plan's tasks can start.

use std::collections::HashMap;

use super::Plan;
use crate::base::name::nearest;
use crate::team::{Refusal, TaskId, TaskSpec};

impl Plan {
    /// Its tasks, each in the first wave that comes after all that it depends on.
    pub fn waves(&self) -> Result<Vec<Vec<&TaskId>>, Refusal> {
        let specs: Vec<&TaskSpec> = self.tasks.iter().map(|(spec, _)| spec).collect();
        let mut places = HashMap::with_capacity(specs.len());
        for (index, spec) in specs.iter().enumerate() {
            if places.insert(spec.id.key(), index).is_some() {
                return Err(Refusal::DuplicateTask { task: spec.id.clone() });
            }
        }
        let (mut dependents, mut owed) = (vec![Vec::new(); specs.len()], vec![0; specs.len()]);
        for (index, spec) in specs.iter().enumerate() {
            for on in &spec.depends_on {
                let near = || nearest(on.as_str(), specs.iter().map(|spec| spec.id.as_str()));
                let unknown =
                    || Refusal::UnknownDependency { task: spec.id.clone(), on: on.clone(), near: near() };
                dependents[*places.get(&on.key()).ok_or_else(unknown)?].push(index);
                owed[index] += 1;
            }
        }
        let (mut waves, mut wave) =
            (Vec::new(), Vec::from_iter((0..specs.len()).filter(|index| owed[*index] == 0)));
        while !wave.is_empty() {
            waves.push(wave.iter().map(|index| &specs[*index].id).collect());
            let freed = |index: &usize| {
                owed[*index] -= 1;
                owed[*index] == 0
            };
            wave = wave.iter().flat_map(|done| &dependents[*done]).copied().filter(freed).collect();
            wave.sort_unstable();
        }
        // Whatever is left waits for another that is left, so a long enough walk ends on a ring.
        let next = |index: &usize| {
            specs[*index]
                .depends_on
                .iter()
                .filter_map(|id| places.get(&id.key()))
                .copied()
                .find(|other| owed[*other] > 0)
        };
        let walk = |from| std::iter::successors(from, next);
        let Some(start) = walk(owed.iter().position(|count| *count > 0)).nth(specs.len()) else {
            return Ok(waves);
        };
        let between = walk(next(&start)).take_while(|index| *index != start).take(20);
        Err(Refusal::Cycle {
            ring: [start]
                .into_iter()
                .chain(between)
                .chain([start])
                .map(|index| specs[index].id.clone())
                .collect(),
        })
    }
}
