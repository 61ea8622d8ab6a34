//! Agent definitions.

use std::path::Path;

use crate::base::text::count;
use crate::cli::output::{Cell, Column, Fields, List, Tone, View, object};
use crate::cli::problem::Problem;
use crate::harness::agent::Agent;

pub fn fields(agent: &Agent, instructions: &str) -> Fields {
    vec![
        ("name", Cell::of(&agent.name).tone(Tone::Strong)),
        ("description", Cell::of(&agent.description)),
        ("harness", Cell::of(&agent.harness)),
        ("model", Cell::of(&agent.model)),
        ("effort", Cell::of(&agent.effort)),
        ("warm", Cell::of(agent.warm)),
        ("interactive", Cell::of(agent.interactive)),
        ("skills", Cell::of(&agent.skills)),
        ("leash", Cell::of(agent.leash)),
        ("path", Cell::path(agent.path.as_deref())),
        ("instructions", Cell::of(instructions)),
    ]
}

pub fn json(agent: &Agent) -> serde_json::Value {
    object(&fields(agent, &agent.instructions))
}

pub fn list(agents: &[Agent]) -> View {
    let row = |agent: &Agent| {
        vec![
            Cell::of(&agent.name).tone(Tone::Strong),
            Cell::of(&agent.harness),
            Cell::of(&agent.model),
            Cell::of(&agent.description),
        ]
    };
    let columns = vec![
        Column::new("name"),
        Column::new("harness"),
        Column::new("model").expendable(1),
        Column::new("description").elastic(),
    ];
    let list = List {
        name: "agents",
        columns,
        rows: agents.iter().map(row).collect(),
        summary: count(agents.len(), "agent"),
    };
    View::list(list).with_json(agents.iter().map(json).collect())
}

pub fn require_file(agent: &Agent) -> Result<&Path, Problem> {
    agent.path.as_deref().ok_or_else(|| {
        Problem::failed("built-in", format!("{} is built in, and has no file", agent.name))
            .hint(format!("`fleet crew new NAME --from {}` makes a copy to change", agent.name))
    })
}
