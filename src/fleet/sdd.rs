//! Spec-driven development: what the files under `.agents/` say of a change request, named by its branch.
//!
//! Other tools write these files, and often loosely. So whatever cannot be read is passed over.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;

use crate::base::text;
use crate::base::yaml::{self, Fields};
use crate::hub::{Hub, files};

#[derive(Clone, Default)]
pub struct Sdd {
    pub mission: Option<Mission>,
    pub spec_status: Option<String>,
    pub spec_gate: Option<Gate>,
    pub impl_gate: Option<Gate>,
    pub leash: Option<String>,
    halted: bool,
    /// The directory of the project in whose ledger it is.
    project: Option<PathBuf>,
}

/// How far a spec-driven plan has got.
#[derive(Clone, Serialize)]
pub struct Mission {
    pub status: String,
    pub completed: usize,
    pub total: usize,
    pub next: Option<String>,
}

/// What a ledger says of one gate.
#[derive(Clone, Serialize)]
pub struct Gate {
    pub verdict: Option<String>,
    pub by: Option<String>,
}

/// One `.agents` directory, with its ledgers read once for every ship.
pub struct Ledgers {
    agents: PathBuf,
    by_request: HashMap<String, Sdd>,
}

impl Gate {
    fn is_self_asserted(&self) -> bool {
        is(&self.by, "agent")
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
                .then(|| format!("its {name} gate is the agent's own word, and wants ratifying")),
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
}

impl Ledgers {
    /// `root` is the `.agents` directory, or the one that holds it.
    pub fn read(hub: &Hub, root: &Path) -> Self {
        let is_itself = !root.join(".agents").is_dir()
            && ["plans", "specs", "spec"].iter().any(|name| root.join(name).is_dir())
            && !root.join(".git").exists();
        let agents = if is_itself { root.to_owned() } else { root.join(".agents") };
        let mut by_request: HashMap<String, Sdd> = HashMap::new();
        for project in listed(&agents.join("specs")).into_iter().chain([agents.join("spec")]) {
            let shards = listed(&project.join("ledger"))
                .into_iter()
                .filter(|file| file.extension().is_some_and(|end| end.eq_ignore_ascii_case("jsonl")));
            for line in
                [project.join("ledger.jsonl")].into_iter().chain(shards).flat_map(|file| lines(hub, &file))
            {
                let (Some(request), Some(kind)) = (field(&line, "cr"), word(&line, "kind")) else { continue };
                let gate = || Some(Gate { verdict: field(&line, "verdict"), by: field(&line, "by") });
                let sdd = by_request.entry(request).or_default();
                match (kind.as_str(), word(&line, "gate").as_deref()) {
                    ("gate", Some("spec")) => sdd.spec_gate = gate(),
                    ("gate", Some("impl")) => sdd.impl_gate = gate(),
                    ("leash", _) => sdd.leash = field(&line, "leash").or(sdd.leash.take()),
                    _ => continue,
                }
                sdd.project = Some(project.clone());
            }
        }
        Self { agents, by_request }
    }

    /// What the files say of one change request.
    pub fn of(&self, hub: &Hub, request: &str) -> Sdd {
        let mut sdd = self.by_request.get(request).cloned().unwrap_or_default();
        let plans = self.agents.join("plans");
        sdd.halted = lines(hub, &plans.join(format!("{request}.log.jsonl")))
            .iter()
            .any(|line| word(line, "kind").as_deref() == Some("halt"));
        sdd.mission = document(hub, &plans.join(format!("{request}.plan.md")))
            .map(|(front, body)| mission(front, &body));
        let spec = sdd.project.as_ref().and_then(|project| document(hub, &project.join("spec.md")));
        sdd.spec_status = spec.and_then(|(front, _)| front.status);
        sdd
    }
}

#[derive(Default)]
struct FrontMatter {
    status: Option<String>,
    /// The status of each.
    todos: Vec<String>,
}

fn mission(front: FrontMatter, body: &str) -> Mission {
    let is_done = |status: &&String| {
        ["completed", "complete", "done"].iter().any(|done| status.eq_ignore_ascii_case(done))
    };
    let is_heading = |line: &&str| {
        line.to_uppercase()
            .strip_prefix("## NEXT")
            .is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
    };
    let next = body
        .split(['\n', '\r'])
        .map(str::trim)
        .skip_while(|line| !is_heading(line))
        .skip(1)
        .find(|line| !line.is_empty());
    Mission {
        status: front.status.unwrap_or_else(|| "active".to_owned()),
        completed: front.todos.iter().filter(is_done).count(),
        total: front.todos.len(),
        next: next.filter(|line| !line.starts_with("## ")).map(str::to_owned),
    }
}

/// A Markdown file's front matter and body.
fn document(hub: &Hub, file: &Path) -> Option<(FrontMatter, String)> {
    let whole = hub.tolerate(files::read_text(file))??;
    let (front, body) = text::front_matter(&whole).unwrap_or((&whole, ""));
    let front = parse(front).unwrap_or_else(|cause| {
        hub.warn(format!("{}: {cause}; only its `status:` lines were read", file.display()));
        skim(front)
    });
    Some((front, body.to_owned()))
}

fn parse(front: &str) -> Result<FrontMatter, String> {
    let mut fields = Fields::among(yaml::parse(front)?, &["status", "todos"])?;
    let status = |todo| Fields::among(todo, &["status"]).ok()?.text("status").ok()?;
    Ok(FrontMatter {
        status: fields.text("status")?,
        todos: yaml::items(fields.take("todos"))
            .into_iter()
            .map(|todo| status(todo).unwrap_or_default())
            .collect(),
    })
}

/// What breaks the YAML is nearly always free text, so the statuses can still be told by their indent.
fn skim(front: &str) -> FrontMatter {
    let mut found = FrontMatter::default();
    for (key, value) in front.lines().filter_map(|line| line.split_once(':')) {
        let value = value.trim().trim_matches(['"', '\'']).to_owned();
        if key.eq_ignore_ascii_case("status") {
            found.status = Some(value);
        } else if key.trim_start_matches([' ', '-']).eq_ignore_ascii_case("status") {
            found.todos.push(value);
        }
    }
    found
}

fn listed(dir: &Path) -> Vec<PathBuf> {
    let mut names = files::names(dir).unwrap_or_default();
    names.sort();
    names.into_iter().map(|name| dir.join(name)).collect()
}

fn lines(hub: &Hub, file: &Path) -> Vec<Value> {
    let whole =
        file.is_file().then(|| hub.tolerate(files::read_text(file))).flatten().flatten().unwrap_or_default();
    whole.split(['\n', '\r']).filter_map(|line| serde_json::from_str(line).ok()).collect()
}

fn field(line: &Value, key: &str) -> Option<String> {
    match line.as_object()?.iter().find(|(name, _)| name.eq_ignore_ascii_case(key))?.1 {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

fn word(line: &Value, key: &str) -> Option<String> {
    field(line, key).map(|text| text.to_lowercase())
}

fn is(value: &Option<String>, word: &str) -> bool {
    value.as_ref().is_some_and(|value| value.eq_ignore_ascii_case(word))
}
