//! `fleet missions`.

use serde_json::{Value, json};

use crate::base::text::count;
use crate::cli::output::{Cell, Column, List, Tone, View};
use crate::cli::{Context, Outcome, Problem, views};
use crate::status::missions::{self, Mission};
use crate::unit::status::Status;

#[derive(clap::Args)]
pub struct Missions {
    /// Only the ships of this repository
    #[arg(long)]
    repo: bool,
    /// Where the spec-driven-development files are: `.agents`, or the directory that holds it [default: each ship's primary checkout]
    #[arg(long, value_name = "DIR")]
    agents_root: Option<std::path::PathBuf>,
}

const COLUMNS: [Column; 15] = [
    Column::new("handle"),
    Column::new("repo").expendable(5),
    Column::new("branch").expendable(4).elastic(),
    Column::new("status"),
    Column::new("task").expendable(1),
    Column::new("mission").elastic(),
    Column::new("gate").elastic(),
    Column::new("leash"),
    Column::new("ahead").expendable(2),
    Column::new("behind").expendable(6),
    Column::new("dirty").expendable(2),
    Column::new("unread").expendable(3),
    Column::new("overlaps").expendable(3).elastic(),
    Column::new("needs").elastic().optional(),
    Column::new("host").optional(),
];

impl Missions {
    pub fn run(self, cx: &Context) -> Outcome {
        let repository = self.repo.then(|| cx.repository()).transpose()?;
        if let Some(root) = self.agents_root.as_ref().filter(|root| !root.is_dir()) {
            return Err(Problem::failed("bad-path", format!("{} is not a directory", root.display()))
                .hint("give --agents-root the `.agents` directory"));
        }
        let missions = missions::missions(cx.open()?, repository.as_deref(), self.agents_root.as_deref())?;
        cx.show(view(&missions))?;
        let roster = cx.open()?;
        let teams = crate::team::store::Teams::of(roster).unfinished(&[])?;
        let unattended: Vec<_> =
            teams.iter().filter_map(|team| crate::status::needs::unattended(roster, team)).collect();
        for need in &unattended {
            cx.out.warn(&need.question);
            cx.out.hint(&need.answer);
        }
        match missions.first() {
            _ if !unattended.is_empty() => {}
            None => cx.out.hint("legion unit spawn --help, or see it all work: fleet demo"),
            Some(first) if first.status == Status::Blocked => {
                cx.out.hint(format!("fleet jump {}", first.unit.handle))
            }
            Some(first)
                if !first.needs.is_empty() && (first.status != Status::Exited || first.task.is_some()) =>
            {
                cx.out.hint("fleet needs")
            }
            Some(first) if !first.needs.is_empty() => {
                cx.out.hint(format!("legion unit read {}", first.unit.handle))
            }
            Some(_) => {}
        }
        Ok(())
    }
}

/// A row for each ship.
pub fn view(missions: &[Mission]) -> View {
    let has_hosts = missions.iter().any(|mission| mission.unit.remote.is_some());
    let list = List {
        name: "ships",
        columns: COLUMNS.into(),
        rows: missions.iter().map(|mission| row(mission, has_hosts)).collect(),
        summary: count(missions.len(), "ship"),
    };
    View::rows(list.without_empty_columns(), missions.iter().map(to_json).collect())
}

fn row(mission: &Mission, has_hosts: bool) -> Vec<Cell> {
    let sdd = &mission.sdd;
    let progress =
        sdd.mission.as_ref().map(|plan| format!("{} {}/{}", plan.status, plan.completed, plan.total));
    let purpose: Vec<String> = progress.into_iter().chain(mission.title.clone()).collect();
    let latest_gate =
        [("impl", &sdd.impl_gate), ("spec", &sdd.spec_gate)].into_iter().find_map(|(name, gate)| {
            Some(format!("{name} {}", gate.as_ref()?.verdict.as_deref().unwrap_or("open")))
        });
    let leash = sdd
        .leash
        .as_ref()
        .map(|leash| if sdd.is_off_leash() { format!("{leash} (broken)") } else { leash.clone() });
    let repository = mission.unit.repository().and_then(|path| path.file_name());
    vec![
        Cell::of(&mission.unit.handle).tone(Tone::Strong),
        Cell::of(repository.map(|name| name.to_string_lossy())),
        Cell::of(mission.branch()),
        views::unit::status(mission.status),
        Cell::of(mission.task.as_ref().map(|own| {
            format!(
                "{} {}{}",
                own.task.id(),
                own.task.status,
                if own.unverified { " (unverified)" } else { "" }
            )
        })),
        Cell::of((!purpose.is_empty()).then(|| purpose.join(": "))),
        Cell::of(latest_gate),
        Cell::of(leash).tone(if sdd.is_off_leash() { Tone::Bad } else { Tone::Plain }),
        Cell::tally(mission.git.ahead, Tone::Good),
        Cell::tally(mission.git.behind, Tone::Plain),
        Cell::tally(mission.git.uncommitted, Tone::Notice),
        Cell::tally(Some(mission.unread), Tone::Notice),
        Cell::of(mission.overlaps.first().map(|(file, ships)| {
            let more = mission.overlaps.get(1).map(|_| format!(" and {} more", mission.overlaps.len() - 1));
            format!("{file} with {}{}", crate::base::text::some(ships, 2), more.unwrap_or_default())
        }))
        .tone(Tone::Notice),
        Cell::of(&mission.needs).tone(if mission.needs.is_empty() { Tone::Quiet } else { Tone::Bad }),
        Cell::of(has_hosts.then(|| mission.unit.place())),
    ]
}

fn to_json(mission: &Mission) -> Value {
    let (unit, sdd) = (&mission.unit, &mission.sdd);
    json!({
        "handle": unit.handle,
        "id": unit.id,
        "harness": unit.harness_name(),
        "host": unit.place(),
        "repo": unit.repository().map(|path| path.to_string_lossy()),
        "worktreeRoot": unit.worktree.as_ref().map(|worktree| worktree.root.to_string_lossy()),
        "branch": mission.branch(),
        "status": mission.status,
        "cr": mission.branch(),
        "title": mission.title,
        "mission": sdd.mission,
        "spec": sdd.spec_status.as_ref().map(|status| json!({"status": status})),
        "gate": {"spec": sdd.spec_gate, "impl": sdd.impl_gate},
        "leash": sdd.leash,
        "hal": sdd.is_off_leash(),
        "team": mission.team,
        "task": mission.task.as_ref().map(|own| json!({"id": own.task.id(), "title": own.task.spec.title, "status": own.task.status, "unverified": own.unverified})),
        "unread": mission.unread,
        "ahead": mission.git.ahead,
        "behind": mission.git.behind,
        "dirty": mission.git.uncommitted,
        "overlaps": mission.overlaps.iter().map(|(file, ships)| json!({"file": file, "ships": ships})).collect::<Value>(),
        "needsCouncil": !mission.needs.is_empty(),
        "needs": mission.needs,
    })
}
