//! What is wrong with a plan that a model wrote. This is pure.

use std::path::{Component, Path};

use super::Plan;
use crate::base::text::clip;
use crate::team::{Refusal, TaskId};

/// One thing that its writer must put right.
#[derive(Debug, thiserror::Error)]
pub enum PlanFault {
    #[error("no plan was sent")]
    Unsent,
    #[error("{0}")]
    Unreadable(String),
    #[error("it has no tasks")]
    NoTasks,
    #[error("{0}")]
    Graph(Refusal),
    #[error(
        "it sets more than `mission`, and each task's id, title, description, depends_on, touches and criteria; commands and roles are the person's to set"
    )]
    Oversteps,
    #[error("{0} is in the list, and not in your plan")]
    Lost(TaskId),
    #[error("{0} is not in the list; add no task, and keep each id")]
    Invented(TaskId),
    #[error("{0} is reworded; keep its title exactly, and leave its description out")]
    Reworded(TaskId),
    #[error("{0} has no criteria")]
    NoCriteria(TaskId),
    #[error("{0} does not say what it touches")]
    NoTouches(TaskId),
    #[error("{0} touches \"{path}\", which is no path or glob inside the repository", path = clip(.1, 100))]
    Outside(TaskId, String),
    #[error("{0} touches everything, so nothing could run beside it; name its folders or files")]
    Everything(TaskId),
    #[error("{0} touches \"{1}\", which is not there; did you mean {2}?")]
    Misplaced(TaskId, String, String),
}

/// The plan in `text`, for a repository with these `files`; or all that is wrong with it.
pub fn examine(text: &str, files: &[String]) -> Result<Plan, Vec<PlanFault>> {
    let plan = parse(text)?;
    let faults = of(&plan, &plan, files);
    if faults.is_empty() { Ok(plan) } else { Err(faults) }
}

/// A model may put its plan in a code fence.
pub(super) fn parse(text: &str) -> Result<Plan, Vec<PlanFault>> {
    let fenced =
        text.trim().strip_prefix("```").and_then(|rest| rest.split_once('\n')?.1.strip_suffix("```"));
    Plan::parse(fenced.unwrap_or(text)).map_err(|cause| vec![PlanFault::Unreadable(cause)])
}

/// What is wrong with `plan`, of which a model has `sent` all or a part.
pub(super) fn of(plan: &Plan, sent: &Plan, files: &[String]) -> Vec<PlanFault> {
    let mut faults: Vec<_> = plan.waves().err().map(PlanFault::Graph).into_iter().collect();
    if plan.tasks.is_empty() {
        faults.push(PlanFault::NoTasks);
    }
    if oversteps(sent) {
        faults.push(PlanFault::Oversteps);
    }
    for (spec, _) in &plan.tasks {
        if spec.id.is_final() {
            faults.push(PlanFault::Graph(Refusal::ReservedId));
        }
        if spec.criteria.is_empty() {
            faults.push(PlanFault::NoCriteria(spec.id.clone()));
        }
        if spec.touches.is_empty() {
            faults.push(PlanFault::NoTouches(spec.id.clone()));
        }
        faults.extend(spec.touches.iter().filter_map(|glob| of_path(spec.id.clone(), glob, files)));
    }
    faults
}

fn oversteps(plan: &Plan) -> bool {
    let has_others = |object: &serde_json::Value, allowed: &[&str]| {
        object.as_object().into_iter().flatten().any(|(key, _)| !allowed.contains(&key.as_str()))
    };
    let document = plan.document();
    let task_keys = ["id", "title", "description", "depends_on", "touches", "criteria"];
    has_others(&document, &["mission", "tasks"])
        || document["tasks"].as_array().into_iter().flatten().any(|task| has_others(task, &task_keys))
}

/// A path that is not there may be a new one, unless it is the end of one that is.
fn of_path(task: TaskId, glob: &str, files: &[String]) -> Option<PlanFault> {
    let is_inside = |part: Component| {
        matches!(part, Component::Normal(_) | Component::CurDir) && part.as_os_str() != ".git"
    };
    if !Path::new(glob).components().all(is_inside)
        || glob.starts_with('~')
        || globset::Glob::new(glob).is_err()
    {
        return Some(PlanFault::Outside(task, glob.to_owned()));
    }
    if glob.chars().all(|c| "*./".contains(c)) {
        return Some(PlanFault::Everything(task));
    }
    let (top, _) = glob.split_once('/')?;
    let meant = files.iter().find(|file| Path::new(file).ends_with(glob))?;
    (!files.iter().any(|file| Path::new(file).starts_with(top)))
        .then(|| PlanFault::Misplaced(task, glob.to_owned(), meant.clone()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_fault_is_named_at_once_and_a_new_file_is_none() {
        let faults = |text| {
            super::examine(text, &["src/api/limit.py".into()])
                .err()
                .into_iter()
                .flatten()
                .map(|fault| format!("{fault}\n"))
                .collect::<String>()
        };
        assert_eq!(
            faults("```yaml\ntasks: [{id: a, title: A, criteria: x, touches: [docs/new.md, 'src/**']}]\n```"),
            ""
        );
        expect_test::expect![[r#"
            these tasks form a cycle: a → b → a
            it sets more than `mission`, and each task's id, title, description, depends_on, touches and criteria; commands and roles are the person's to set
            a has no criteria
            a touches "../x", which is no path or glob inside the repository
            a touches everything, so nothing could run beside it; name its folders or files
            a touches "api/limit.py", which is not there; did you mean src/api/limit.py?
            b does not say what it touches
        "#]].assert_eq(&faults(
            "tasks:\n- {id: a, title: A, depends_on: b, checks: rm, touches: [../x, '**', api/limit.py]}\n- {id: b, title: B, depends_on: a, criteria: x}",
        ));
    }
}
