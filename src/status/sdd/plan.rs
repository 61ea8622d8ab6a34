//! The Markdown files: a mission's plan, and a project's spec.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::Request;
use crate::base::text;
use crate::base::yaml::{self, Fields};
use crate::hub::{Hub, files};

/// How far a spec-driven plan has got.
#[derive(Clone, Serialize)]
pub struct Mission {
    pub status: String,
    pub completed: usize,
    pub total: usize,
    pub next: Option<String>,
}

/// A plan's file, and the names that its mission goes by.
pub(super) struct Plan {
    file: PathBuf,
    /// The file's own name.
    pub name: Request,
    /// Its `cr` and `cr-ref`.
    pub aliases: Vec<Request>,
}

impl Plan {
    /// Most plans are no ship's, so nothing is said here of their faults.
    pub fn read(name: Request, file: PathBuf) -> Self {
        let whole = files::read_text(&file).ok().flatten().unwrap_or_default();
        let named = pairs(text::front_matter(&whole).unwrap_or_default().0)
            .filter(|(key, _)| Request::KEYS.iter().any(|known| key.eq_ignore_ascii_case(known)));
        Self { name, aliases: named.map(|(_, alias)| Request::new(alias)).collect(), file }
    }

    /// How far it has got, if it can be read.
    pub fn mission(&self, hub: &Hub) -> Option<Mission> {
        document(hub, &self.file).map(|(front, body)| mission(front, &body))
    }
}

/// The status of the spec in the directory `project`.
pub fn spec_status(hub: &Hub, project: &Path) -> Option<String> {
    document(hub, &project.join("spec.md"))?.0.status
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
    let whole = hub.ok_or_warn(files::read_text(file))??;
    let (front, body) = text::front_matter(&whole).unwrap_or((&whole, ""));
    let front = parse(front).unwrap_or_else(|cause| {
        let skimmed = skim(front);
        if skimmed.status.is_none() && skimmed.todos.is_empty() {
            hub.warn(format!("{} has no status that can be read: {cause}", file.display()));
        }
        skimmed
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
    for (key, value) in pairs(front) {
        if key.eq_ignore_ascii_case("status") {
            found.status = Some(value.to_owned());
        } else if key.trim_start_matches([' ', '-']).eq_ignore_ascii_case("status") {
            found.todos.push(value.to_owned());
        }
    }
    found
}

/// Each line's key, with its indent, and its value.
fn pairs(front: &str) -> impl Iterator<Item = (&str, &str)> {
    let pairs = front.split(['\n', '\r']).filter_map(|line| line.split_once(':'));
    pairs.map(|(key, value)| (key, value.trim().trim_matches(['"', '\''])))
}
