//! Spec-driven development: what the files under `.agents/` say of a change request, named by its branch.
//!
//! Other tools write these files, and often loosely. So whatever cannot be read is passed over.

mod ledger;
mod plan;

use std::path::{Path, PathBuf};

use ledger::Entry;
use plan::{Mission, Plan};
use serde::Serialize;

use crate::hub::{Hub, files};

/// The folders of a monorepo whose members may each have an `.agents` of their own.
const MEMBERS: [&str; 3] = ["packages", "apps", "plugins"];

/// Where one change request stands.
#[derive(Clone, Default)]
pub struct Sdd {
    pub mission: Option<Mission>,
    pub spec_status: Option<String>,
    pub spec_gate: Option<Gate>,
    pub impl_gate: Option<Gate>,
    pub leash: Option<String>,
    halted: bool,
}

/// What a ledger says of one gate.
#[derive(Clone, Serialize)]
pub struct Gate {
    pub verdict: Option<String>,
    pub by: Option<String>,
}

/// A repository's plans and ledgers, read once for every ship.
pub struct Ledgers {
    plans: Vec<Plan>,
    /// The combat logs, each named as its plan is.
    logs: Vec<(Request, PathBuf)>,
    /// Each project's directory, and its ledger.
    projects: Vec<(PathBuf, Vec<(Request, Entry)>)>,
}

/// The name of a change request, less its source: one mission's files say both `github-12` and `12`.
#[derive(Clone, PartialEq)]
struct Request(String);

impl Request {
    /// The keys under which a plan or a line gives it.
    const KEYS: [&str; 2] = ["cr", "cr-ref"];

    fn new(name: &str) -> Self {
        let bare = ["github-", "local-"].iter().find_map(|source| name.strip_prefix(source));
        Self(bare.unwrap_or(name).to_owned())
    }
}

impl Gate {
    fn is_self_asserted(&self) -> bool {
        is(&self.by, "agent")
    }

    fn is_ratified(&self) -> bool {
        is(&self.verdict, "approve") && self.by.is_some() && !self.is_self_asserted()
    }
}

impl Sdd {
    /// Why a person is needed.
    pub fn needs(&self) -> Vec<String> {
        let gates = [("spec", &self.spec_gate), ("impl", &self.impl_gate)];
        let reasons = gates.into_iter().filter_map(|(name, gate)| match gate.as_ref()? {
            gate if is(&gate.verdict, "pause") => Some(format!("its {name} gate is paused")),
            gate => gate
                .is_self_asserted()
                .then(|| format!("the agent approved its own {name} gate; a person must confirm it")),
        });
        self.halted.then(|| "its mission has halted".to_owned()).into_iter().chain(reasons).collect()
    }

    /// Whether an agent has passed a gate that its leash leaves to a person.
    pub fn is_off_leash(&self) -> bool {
        let [spec, implementation] =
            [&self.spec_gate, &self.impl_gate].map(|gate| gate.as_ref().is_some_and(Gate::is_self_asserted));
        (is(&self.leash, "auto-none") && (spec || implementation))
            || (is(&self.leash, "auto-spec") && implementation)
    }

    fn apply(&mut self, entry: &Entry) {
        match entry {
            Entry::SpecGate(gate) => (self.spec_gate, self.halted) = (Some(gate.clone()), false),
            Entry::ImplGate(gate) => (self.impl_gate, self.halted) = (Some(gate.clone()), false),
            Entry::Leash(leash) => self.leash = Some(leash.clone()),
            Entry::Halt => self.halted = true,
            Entry::Progress => self.halted = false,
        }
    }
}

impl Ledgers {
    /// `root` is the `.agents` directory, or the one that holds it.
    pub fn read(hub: &Hub, root: &Path) -> Self {
        let folders = agents_folders(root);
        let papers: Vec<_> = folders.iter().flat_map(|agents| listed(&agents.join("plans"))).collect();
        let ending_in = |ending: &'static str| {
            papers.iter().filter_map(move |file| {
                Some((Request::new(file.file_name()?.to_str()?.strip_suffix(ending)?), file.clone()))
            })
        };
        let projects = folders
            .iter()
            .flat_map(|agents| listed(&agents.join("specs")).into_iter().chain([agents.join("spec")]));
        let with_ledger = |project: PathBuf| {
            let mut shards = listed(&project.join("ledger"));
            shards.retain(|file| file.extension().is_some_and(|end| end.eq_ignore_ascii_case("jsonl")));
            let files = [project.join("ledger.jsonl")].into_iter().chain(shards);
            (project, files.flat_map(|file| ledger::read(hub, &file)).collect())
        };
        Self {
            plans: ending_in(".plan.md").map(|(name, file)| Plan::read(name, file)).collect(),
            logs: ending_in(".log.jsonl").collect(),
            projects: projects.map(with_ledger).collect(),
        }
    }

    /// What the files say of the change request that is worked on in `branch`.
    pub fn of(&self, hub: &Hub, branch: &str) -> Sdd {
        let mut names: Vec<_> =
            [branch].into_iter().chain(branch.rsplit('/').next()).map(Request::new).collect();
        let plan = names.iter().find_map(|name| self.plan(name));
        names.extend(plan.iter().flat_map(|plan| plan.aliases.iter().chain([&plan.name])).cloned());

        let (mut sdd, mut home) = (Sdd::default(), None);
        for (project, entries) in &self.projects {
            for (_, entry) in entries.iter().filter(|(request, _)| names.contains(request)) {
                sdd.apply(entry);
                home = Some(project);
            }
        }
        // A ledger has no times to set against the log's, but a person's last word ends a mission.
        let is_over = sdd.impl_gate.as_ref().is_some_and(Gate::is_ratified);
        let mut logs =
            self.logs.iter().filter(|(name, _)| plan.map_or(names.contains(name), |plan| plan.name == *name));
        sdd.halted |=
            !is_over && logs.any(|(_, log)| matches!(ledger::read(hub, log).last(), Some((_, Entry::Halt))));
        sdd.mission = plan.and_then(|plan| plan.mission(hub));
        sdd.spec_status = home.and_then(|project| plan::spec_status(hub, project));
        sdd
    }

    fn plan(&self, name: &Request) -> Option<&Plan> {
        let by_alias = || self.plans.iter().find(|plan| plan.aliases.contains(name));
        self.plans.iter().find(|plan| plan.name == *name).or_else(by_alias)
    }
}

/// The repository's own `.agents` directory, and then its members'.
fn agents_folders(root: &Path) -> Vec<PathBuf> {
    let is_itself = !root.join(".agents").is_dir()
        && ["plans", "specs", "spec"].iter().any(|name| root.join(name).is_dir())
        && !root.join(".git").exists();
    let (own, top) =
        if is_itself { (root.to_owned(), root.join("..")) } else { (root.join(".agents"), root.to_owned()) };
    let members =
        MEMBERS.iter().flat_map(|folder| listed(&top.join(folder))).map(|member| member.join(".agents"));
    [own].into_iter().chain(members.filter(|agents| agents.is_dir())).collect()
}

fn listed(dir: &Path) -> Vec<PathBuf> {
    let mut names = files::names(dir).unwrap_or_default();
    names.sort();
    names.into_iter().map(|name| dir.join(name)).collect()
}

fn is(value: &Option<String>, word: &str) -> bool {
    value.as_ref().is_some_and(|value| value.eq_ignore_ascii_case(word))
}
