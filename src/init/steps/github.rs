//! The steps of GitHub Actions workflows.

use std::path::Path;

use serde_yaml::Value;

use super::{CiStep, Omission};
use crate::base::text::quoted;
use crate::base::toolchain::has_extension;
use crate::base::yaml;
use crate::init::project::Project;

const ON_A_CHANGE: [&str; 5] =
    ["push", "pull_request", "pull_request_target", "merge_group", "workflow_call"];
/// How many of the repository's own actions are followed inwards.
const DEPTH: usize = 3;

pub(super) fn steps(root: &Project) -> Vec<CiStep> {
    let is_a_workflow = |file: &&Path| {
        file.parent() == Some(".github/workflows".as_ref()) && has_extension(file, &["yml", "yaml"])
    };
    let mut found = Vec::new();
    for file in root.files().filter(is_a_workflow).filter_map(Path::to_str) {
        let workflow = match yaml::parse(&root.read(file)) {
            Ok(workflow) => workflow,
            Err(cause) => {
                found.push(CiStep::unreadable(file, &cause));
                continue;
            }
        };
        for (name, job) in workflow["jobs"].as_mapping().into_iter().flatten() {
            let folder = [job, &workflow]
                .into_iter()
                .find_map(|each| each["defaults"]["run"]["working-directory"].as_str());
            let outer = CiStep {
                source: format!("{file}, job {}", yaml::scalar(name).unwrap_or_default()),
                folder: folder.unwrap_or_default().to_owned(),
                omission: omission(&workflow, job),
                ..CiStep::default()
            };
            // A workflow of this repository's is read by itself.
            if let Some(other) = job["uses"].as_str().filter(|other| !other.starts_with("./")) {
                found.push(CiStep::elsewhere(&outer.source, other));
            }
            let mut own = Vec::new();
            add_steps(&job["steps"], &outer, root, DEPTH, &mut own);
            found.extend(own.into_iter().flat_map(|step| for_each_value(step, &job["strategy"]["matrix"])));
        }
    }
    found
}

/// A step that runs the script which its job's matrix names, as `npm run ${{ matrix.task }}` does, is one step for each.
fn for_each_value(step: CiStep, matrix: &Value) -> Vec<CiStep> {
    let chosen = matrix.as_mapping().into_iter().flatten().find_map(|(key, values)| {
        let written = format!("${{{{ matrix.{} }}}}", key.as_str()?);
        let is_the_script = step.text.trim().strip_suffix(&written)?.split_whitespace().count() <= 2;
        Some((written, values.as_sequence().filter(|_| is_the_script)?))
    });
    let Some((written, values)) = chosen else { return vec![step] };
    // Whatever such a script is called, CI runs it to check something.
    let with = |value: String| CiStep {
        text: step.text.replace(&written, &value),
        name: "check".to_owned(),
        ..step.clone()
    };
    values.iter().filter_map(yaml::scalar).map(with).collect()
}

fn omission(workflow: &Value, job: &Value) -> Option<Omission> {
    let is_trigger = |event: &Value| event.as_str().is_some_and(|event| ON_A_CHANGE.contains(&event));
    let is_only_for_tags = |filter: &Value| !filter["tags"].is_null() && filter["branches"].is_null();
    let runs_on_a_change = match &workflow["on"] {
        Value::Mapping(events) => {
            events.iter().any(|(event, filter)| is_trigger(event) && !is_only_for_tags(filter))
        }
        events => yaml::items(events.clone()).iter().any(is_trigger),
    };
    if !runs_on_a_change || !job["environment"].is_null() {
        Some(Omission::NotOnEveryChange)
    } else if !job["services"].is_null() {
        Some(Omission::NeedsServices)
    } else {
        super::is_true(&job["continue-on-error"]).then_some(Omission::MayFail)
    }
}

fn add_steps(steps: &Value, outer: &CiStep, root: &Project, depth: usize, found: &mut Vec<CiStep>) {
    for step in steps.as_sequence().into_iter().flatten() {
        let mut own = CiStep {
            name: yaml::scalar(&step["name"]).unwrap_or_default(),
            folder: step["working-directory"].as_str().unwrap_or(&outer.folder).to_owned(),
            omission: outer
                .omission
                .clone()
                .or(super::is_true(&step["continue-on-error"]).then_some(Omission::MayFail)),
            variables: variables(&step["env"]),
            ..outer.clone()
        };
        match (step["run"].as_str(), step["uses"].as_str()) {
            (Some(script), _) => own.text = script.to_owned(),
            (None, Some(action)) if action.starts_with("./") && depth > 0 => {
                let folder = action.trim_start_matches("./").trim_end_matches('/');
                let text = ["yml", "yaml"].map(|end| root.read(&format!("{folder}/action.{end}"))).concat();
                add_steps(
                    &yaml::parse(&text).unwrap_or_default()["runs"]["steps"],
                    &own,
                    root,
                    depth - 1,
                    found,
                );
                continue;
            }
            (None, Some(action)) => {
                let action = action.split('@').next().unwrap_or(action);
                let inputs =
                    ["command", "run", "script", "args"].map(|input| yaml::scalar(&step["with"][input]));
                let inputs = inputs.into_iter().flatten().filter(|_| !action.ends_with("github-script"));
                own.text = [action.to_owned()].into_iter().chain(inputs).collect::<Vec<_>>().join(" ");
                own.omission = Some(Omission::NotACommand);
            }
            (None, None) => continue,
        }
        found.push(own);
    }
}

/// Those that come from CI, such as a token, are left out. The proof shows whether the step can do without.
fn variables(env: &Value) -> String {
    let each = env.as_mapping().into_iter().flatten().filter_map(|(name, value)| {
        let (name, value) = (name.as_str()?, yaml::scalar(value).filter(|value| !value.contains('$'))?);
        name.chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '_')
            .then(|| format!("{name}={} ", quoted(&value)))
    });
    each.collect()
}
