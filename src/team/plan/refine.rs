//! Taking a planner's order, criteria and paths into a list, whose own words stay as they are. This is pure.

use std::collections::HashMap;

use super::Plan;
use super::faults::{self, PlanFault};
use crate::team::TaskSpec;

/// The tasks of `list`, as a planner is shown them.
pub fn shown(list: &Plan) -> String {
    let task = |(spec, _): &(TaskSpec, _)| {
        let TaskSpec { id, title, description, depends_on, touches, criteria, .. } = spec.clone();
        (TaskSpec { description, depends_on, touches, criteria, ..TaskSpec::new(id, title) }, None)
    };
    Plan { mission: list.mission.clone(), tasks: list.tasks.iter().map(task).collect(), ..Plan::default() }
        .yaml()
}

/// `list` with what the plan in `text` adds to it, for a repository with these `files`; or all that is wrong with that.
pub fn apply(list: &Plan, text: &str, files: &[String]) -> Result<Plan, Vec<PlanFault>> {
    let sent = faults::parse(text)?;
    let mut theirs: HashMap<String, &TaskSpec> =
        sent.tasks.iter().map(|(spec, _)| (spec.id.key(), spec)).collect();
    let (mut refined, mut found) = (list.clone(), Vec::new());
    for (spec, _) in &mut refined.tasks {
        let Some(new) = theirs.remove(&spec.id.key()) else {
            found.push(PlanFault::Lost(spec.id.clone()));
            continue;
        };
        let is_kept = |new: &String| is_same(new, spec.description.as_deref().unwrap_or_default());
        if !is_same(&new.title, &spec.title) || !new.description.as_ref().is_none_or(is_kept) {
            found.push(PlanFault::Reworded(spec.id.clone()));
        }
        spec.item = spec.stamp().rsplit_once(' ').map(|(_, digest)| digest.to_owned());
        add(&mut spec.depends_on, &new.depends_on);
        add(&mut spec.criteria, &new.criteria);
        add(&mut spec.touches, &new.touches);
    }
    let invented = sent.tasks.iter().filter(|(spec, _)| theirs.contains_key(&spec.id.key()));
    found.extend(invented.map(|(spec, _)| PlanFault::Invented(spec.id.clone())));
    found.extend(faults::of(&refined, &sent, files));
    if found.is_empty() { Ok(refined) } else { Err(found) }
}

fn is_same(a: &str, b: &str) -> bool {
    a.split_whitespace().eq(b.split_whitespace())
}

fn add<T: Clone + PartialEq>(own: &mut Vec<T>, more: &[T]) {
    for each in more {
        if !own.contains(each) {
            own.push(each.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_keeps_its_words_and_its_stamp() {
        let list =
            Plan::parse("tasks: [{id: a, title: A, description: More, criteria: x}, {id: b, title: B}]")
                .unwrap();
        let a = "{id: a, title: A, criteria: y, touches: a, depends_on: b}";
        let refined =
            apply(&list, &format!("tasks: [{{id: b, title: B, criteria: z, touches: b}}, {a}]"), &[])
                .unwrap();
        let (first, _) = &Plan::parse(&refined.yaml()).unwrap().tasks[0];
        assert_eq!(
            (first.criteria.join(" "), first.description.as_deref()),
            ("x y".to_owned(), Some("More"))
        );
        assert_eq!((first.stamp(), first.depends_on.len()), (list.tasks[0].0.stamp(), 1));

        let faults = apply(&list, "tasks: [{id: a, title: Other}, {id: c, title: C}]", &[]).unwrap_err();
        assert!(matches!(faults[..3], [PlanFault::Reworded(_), PlanFault::Lost(_), PlanFault::Invented(_)]));
    }
}
