//! The steps of GitLab CI.

use serde_yaml::{Mapping, Value};

use super::{CiStep, Omission};
use crate::base::yaml;
use crate::init::project::Project;

const FILE: &str = ".gitlab-ci.yml";
/// How far `include`, `extends` and `!reference` are followed.
const DEPTH: usize = 8;
/// The most lines of one job. References can multiply them.
const MOST_LINES: usize = 1000;

pub(super) fn steps(root: &Project) -> Vec<CiStep> {
    let (mut jobs, mut found) = (Mapping::new(), Vec::new());
    let mut files: Vec<String> = root.has(FILE).then(|| FILE.to_owned()).into_iter().collect();
    let mut next = 0;
    while let Some(file) = files.get(next).cloned() {
        next += 1;
        let document = yaml::parse(&root.read(&file)).unwrap_or_else(|cause| {
            found.push(CiStep::unreadable(&file, &cause));
            Value::Null
        });
        for include in yaml::items(document["include"].clone()) {
            let own = include.as_str().filter(|path| !path.contains("://")).or(include["local"].as_str());
            let Some(glob) = own.and_then(|own| glob::Pattern::new(own.trim_start_matches('/')).ok()) else {
                found.push(CiStep::elsewhere(&file, &format!("include: {}", yaml::inline(&include))));
                continue;
            };
            let named = root.files().filter(|file| glob.matches_path(file)).filter_map(|file| file.to_str());
            files.extend(named.map(str::to_owned).filter(|file| !files.contains(file)).collect::<Vec<_>>());
        }
        for (name, job) in document.as_mapping().into_iter().flatten() {
            jobs.entry(name.clone()).or_insert_with(|| job.clone());
        }
    }
    let jobs = Value::Mapping(jobs);
    for (name, job) in jobs.as_mapping().into_iter().flatten() {
        let Some(name) = name.as_str().filter(|name| !name.starts_with('.')) else { continue };
        let get = |key| inherited(&jobs, job, key, DEPTH);
        let mut lines = Vec::new();
        add_lines(&jobs, get("script").unwrap_or(&Value::Null), DEPTH, &mut lines);
        let omission = if get("when").is_some_and(|when| when == "manual") || get("environment").is_some() {
            Some(Omission::NotOnEveryChange)
        } else if get("services").is_some() {
            Some(Omission::NeedsServices)
        } else {
            get("allow_failure").is_some_and(super::is_true).then_some(Omission::MayFail)
        };
        // Both scripts run in one shell, so a `cd` in the first holds for the second.
        let mut before = Vec::new();
        add_lines(&jobs, get("before_script").unwrap_or(&Value::Null), DEPTH, &mut before);
        before.retain(|line| line.starts_with("cd ") && !line.contains(['&', ';', '\n']));
        let (source, text) = (format!("{FILE}, job {name}"), [before, lines].concat().join("\n"));
        found.push(CiStep { source, name: name.to_owned(), text, omission, ..CiStep::default() });
    }
    found
}

/// The value of `key` in `job`, or else in the last job that it extends to have one.
fn inherited<'v>(jobs: &'v Value, job: &'v Value, key: &str, depth: usize) -> Option<&'v Value> {
    job.get(key).filter(|own| !own.is_null()).or_else(|| {
        let (parents, depth) = (yaml::items(job["extends"].clone()), depth.checked_sub(1)?);
        parents.iter().rev().take(DEPTH).find_map(|parent| inherited(jobs, jobs.get(parent)?, key, depth))
    })
}

fn add_lines(jobs: &Value, script: &Value, depth: usize, lines: &mut Vec<String>) {
    match script {
        _ if depth == 0 || lines.len() >= MOST_LINES => {}
        Value::Tagged(reference) => {
            let path = reference.value.as_sequence().into_iter().flatten();
            add_lines(jobs, path.fold(jobs, |outer, key| &outer[key]), depth - 1, lines);
        }
        Value::Sequence(items) => {
            for item in items {
                add_lines(jobs, item, depth - 1, lines);
            }
        }
        line => lines.extend(yaml::scalar(line)),
    }
}
