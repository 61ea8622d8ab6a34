//! The project's own idea of a check: the steps of its CI, the linters that it configures, and the tests of its parts.
//!
//! Each is a [`Step`], with the ways in which it might run here or the reason why it cannot. Nothing is run yet.

mod command;
mod configured;
mod expand;
mod github;
mod gitlab;
mod python;

use std::collections::HashSet;
use std::fmt;

use super::project::Project;
use super::recipe::{self, Recipe};
use crate::base::text::clip;

/// A test, a lint or a type check that the project has.
#[derive(Clone, Debug)]
pub struct Step {
    /// The file that has it, and the job.
    pub source: String,
    /// As that has it.
    pub written: String,
    /// What to try, the likeliest first. Each has one check, and the set-up that it needs besides the project's.
    pub ways: Result<Vec<Recipe>, Omission>,
}

/// Why a step is not made a check.
#[derive(Clone, Debug, PartialEq)]
pub enum Omission {
    /// This check runs the same tests, though perhaps with other options.
    SameAs(String),
    /// It is an action, or is defined in another repository.
    NotACommand,
    NeedsVariables,
    NeedsServices,
    MayFail,
    NotOnEveryChange,
    /// It makes environments of its own, as tox does.
    OwnEnvironments,
    /// It runs this, which may act on more than the worktree.
    Unsafe(String),
    /// With how it went, and the line that says the most.
    Fails(String),
    StaysGreen,
    Rewrites,
    /// Nothing in its job looks like a check.
    Unknown,
    /// The person has chosen the checks.
    ChecksAreSet,
    NotTried,
}

/// One step of a CI job, which may check nothing.
#[derive(Clone, Default)]
struct CiStep {
    source: String,
    name: String,
    /// Its script, or else the action that it uses.
    text: String,
    /// Where it starts, from the top of the repository.
    folder: String,
    /// Such as `RUSTFLAGS=-Dwarnings `, to go before a command.
    variables: String,
    omission: Option<Omission>,
}

/// The steps of `project` that `recipe` does not run already.
pub fn find(project: &Project, recipe: &Recipe) -> Vec<Step> {
    let root = project.tree.project("".as_ref());
    let parts = recipe::parts_beside(project, recipe).into_iter().flat_map(|(folder, part)| {
        part.checks.clone().into_iter().map(move |check| Step {
            source: folder.clone(),
            written: check.clone(),
            ways: Ok(vec![Recipe { setup: part.setup.clone(), checks: vec![check] }]),
        })
    });
    let mut steps: Vec<Step> = parts.collect();
    let ci = [github::steps(&root), gitlab::steps(&root)].concat();
    steps.extend(
        ci.chunk_by(|a, b| a.source == b.source).flat_map(|job| command::of_job(job, project, recipe)),
    );
    let mut covered = expand::Covered::by(&recipe.checks, project);
    steps.retain_mut(|step| covered.take(step));
    let mut configured = configured::steps(project, recipe, &|tool| covered.has_tool(tool));
    configured.retain_mut(|step| covered.take(step));
    steps.extend(configured);
    let is_in_force = |way: &Recipe| way.checks.iter().all(|check| recipe.checks.contains(check));
    steps.retain(|step| !step.ways.iter().flatten().any(is_in_force));
    let mut seen = HashSet::new();
    steps.retain(|step| seen.insert((step.written.clone(), step.ways.is_ok())));
    steps
}

fn is_true(value: &serde_yaml::Value) -> bool {
    crate::base::yaml::scalar(value).and_then(|word| crate::base::text::yes_or_no(&word)) == Some(true)
}

impl fmt::Display for Omission {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::SameAs(check) => write!(f, "`{}` has the same test runner", clip(check, 100)),
            Self::NotACommand => f.write_str("it runs only in CI"),
            Self::NeedsVariables => f.write_str("it needs values that CI provides"),
            Self::NeedsServices => f.write_str("its job needs services"),
            Self::MayFail => f.write_str("CI lets it fail"),
            Self::NotOnEveryChange => f.write_str("CI does not run it on every change"),
            Self::OwnEnvironments => f.write_str("it installs environments of its own"),
            Self::Unsafe(word) => write!(f, "it was not tried, as it has `{word}` in it"),
            Self::Fails(how) => write!(f, "here it {how}"),
            Self::StaysGreen => f.write_str("it still passes when the source is broken"),
            Self::Rewrites => f.write_str("it fixes what it finds, and so rewrites files"),
            Self::Unknown => f.write_str("nothing in its job looks like a test, a lint or a type check"),
            Self::ChecksAreSet => f.write_str("you have set `checks` yourself"),
            Self::NotTried => f.write_str("it has not been tried"),
        }
    }
}
