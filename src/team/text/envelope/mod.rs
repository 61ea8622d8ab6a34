//! The envelope: all that the next agent needs to carry on from a team, in two layers.
//!
//! Whatever a member wrote is put on one line or behind `> `, so it cannot pass for a heading.

pub mod check;

use std::path::Path;

use super::card::standing;
use crate::base::text::{clip, commas, inert};
use crate::flags::Kind;
use crate::team::plan::line;
use crate::team::{Status, Task, Team, Version, gate};

const LAYER_ONE: &str = "# Layer 1: summary";
const LAYER_TWO: &str = "# Layer 2: detail";
/// The front matter counts as part of the first.
const LIMITS: [usize; 2] = [150, 500];
const SECTIONS: [&str; 6] =
    ["## Roster", "## Gate", "## What landed", "## Open questions", "## Decision trail", "## Tasks"];

// These are there only if they have anything to say.
const UNMERGED: &str = "## Accepted, but not landed";
const FLAGS: &str = "## Flags";

/// `unfinished` is where the plan of what is left was written, if anything is.
pub fn render(team: &Team, unfinished: Option<&Path>) -> String {
    let lines = [front_matter(team), summary(team, unfinished), detail(team)].concat();
    lines.join("\n") + "\n"
}

fn front_matter(team: &Team) -> Vec<String> {
    let deferred: Vec<_> =
        team.tasks.iter().filter(|task| task.status == Status::Deferred).map(Task::id).collect();
    let mut out = String::new();
    line(&mut out, "", "team", team.id());
    line(&mut out, "", "mission", &clip(&team.charter.mission, 500));
    line(&mut out, "", "outcome", &team.status());
    out += &format!("score: {}\n", gate::mean(team).map_or("null".to_owned(), |mean| mean.to_string()));
    line(&mut out, "", "correction_cycles", &team.corrections);
    line(&mut out, "", "echo_count", &team.echoes);
    line(&mut out, "", "gate", &if gate::failures(team).is_empty() { "passed" } else { "failed" });
    line(&mut out, "", "trail_count", &team.trail.len());
    line(&mut out, "", "deferred", &deferred);
    line(&mut out, "", "parent", &team.charter.parent);
    line(&mut out, "", "repository", &team.charter.repository.as_ref().map(|path| path.to_string_lossy()));
    ["---"].into_iter().chain(out.lines()).chain(["---", ""]).map(str::to_owned).collect()
}

fn summary(team: &Team, unfinished: Option<&Path>) -> Vec<String> {
    let (charter, id) = (&team.charter, team.id());
    let tally = |status| team.work().filter(|task| task.status == status).count();
    let reason = team
        .ended
        .as_ref()
        .and_then(|(_, reason)| reason.as_ref())
        .map(|reason| format!(" Reason: {}", reason.clipped(500)));
    let mut lines = vec![
        LAYER_ONE.to_owned(),
        String::new(),
        format!("Mission of {id}: {}", clip(&charter.mission, 500)),
        String::new(),
        format!(
            "Outcome: {}, with {} of {} tasks complete and {} deferred.{}",
            team.status(),
            tally(Status::Complete),
            team.work().count(),
            team.tasks.iter().filter(|task| task.status == Status::Deferred).count(),
            reason.unwrap_or_default()
        ),
    ];
    if let Some(plan) = unfinished {
        let path = inert(&plan.to_string_lossy()).replace('\n', " ");
        let command = match (&team.run_config, crate::base::text::quoted(&path)) {
            (Some(run), path) => {
                let into = format!("--into {}", crate::base::text::quoted(&run.target));
                format!("fleet run {path} {}", if run.pull_each { "--pr-each" } else { &into })
            }
            (None, path) => format!("legion team form --plan {path} --member HANDLE=ROLE …"),
        };
        lines.extend([String::new(), format!("To carry on: `{command}`")]);
    }
    let roles = [format!("- Orchestrator: {}. Lead: {}.", charter.orchestrator.handle, charter.lead.handle)];
    let seats = team.seats.iter().map(|seat| {
        format!("- {}: {}", seat.name, seat.unit.as_ref().map_or("vacant", |unit| unit.handle.as_str()))
    });
    let children =
        team.children.iter().map(|(_, child)| format!("- Sub-team: `legion envelope show {child}`"));
    section(
        &mut lines,
        SECTIONS[0],
        roles.into_iter().chain(seats).chain(children),
        16,
        &format!("legion team show --team {id}"),
    );

    let checks = format!(
        "- Checks for every task: {}",
        if charter.checks.is_empty() {
            "none".into()
        } else {
            clip(&commas(charter.checks.iter().map(|check| format!("`{check}`"))), 500)
        }
    );
    let failures = gate::failures(team);
    let verdict = failures
        .iter()
        .map(|failure| format!("- Failed: {failure}"))
        .chain(failures.is_empty().then(|| "- Passed.".to_owned()));
    let contracts = charter
        .contracts
        .first()
        .map(|_| format!("- Contracts: {}", clip(&charter.contracts.join("; "), 500)));
    section(&mut lines, SECTIONS[1], verdict.chain([checks]).chain(contracts), 9, "");

    // What was let through matters most to the Council.
    let mut flags: Vec<_> =
        team.work().flat_map(|task| task.flags().map(move |raised| (task, raised))).collect();
    flags.sort_by_key(|(_, raised)| (raised.accepted.is_none(), !raised.is_open()));
    let room = if flags.is_empty() { 40 } else { 28 };
    let (landed, unmerged): (Vec<&Task>, Vec<&Task>) = team
        .work()
        .filter(|task| task.status == Status::Complete && !task.is_unchanged())
        .partition(|task| task.landed.is_some());
    let listed = |task: &&Task| format!("- {}", headline(team, task));
    let (share, rest) =
        (if unmerged.is_empty() { room } else { room / 2 - 2 }, format!("legion task list --team {id}"));
    section(&mut lines, SECTIONS[2], landed.iter().map(listed), share, &rest);
    if !unmerged.is_empty() {
        section(&mut lines, UNMERGED, unmerged.iter().map(listed), share, &rest);
    }

    if !flags.is_empty() {
        let each = flags.iter().map(|(task, raised)| match raised.flag.kind() {
            Kind::Empty if task.status == Status::Complete => format!("- {} {raised}", headline(team, task)),
            _ => format!("- {}: {raised}", task.id()),
        });
        section(&mut lines, FLAGS, each, 20, &format!("legion task show ID --team {id}"));
    }

    let why = |task: &Task| {
        let reason = task.reason.iter().map(|reason| format!(" Why: {}", reason.clipped(300)));
        let faults =
            task.review.iter().flat_map(|review| &review.findings).filter(|finding| finding.counts());
        reason
            .chain(faults.take(3).map(|fault| format!(" Still open: {}", clip(&fault.finding, 200))))
            .collect::<Vec<_>>()
            .join(".")
    };
    let left = team
        .tasks
        .iter()
        .filter(|task| task.status != Status::Complete)
        .map(|task| format!("- {}{}", headline(team, task), why(task)));
    let asked = team
        .actions
        .iter()
        .map(|action| format!("- Unanswered: message {} from {}", action.message, action.from.handle));
    let backlog = team
        .backlog
        .iter()
        .map(|note| format!("- Backlog, from {}: {}", note.by.handle, clip(&note.text, 300)));
    section(
        &mut lines,
        SECTIONS[3],
        left.chain(asked).chain(backlog),
        room,
        &format!("legion task list --team {id}` and `legion task backlog --team {id}"),
    );
    lines.push(String::new());
    lines
}

fn detail(team: &Team) -> Vec<String> {
    let id = team.id();
    let mut lines = vec![LAYER_TWO.to_owned()];
    let open = team.open_trail(None);
    let is_open = |entry: &crate::team::trail::TrailEntry| open.iter().any(|each| each.id == entry.id);
    let closed = team.trail.iter().filter(|entry| !is_open(entry)).map(|entry| format!("- {}", entry.line()));
    section(
        &mut lines,
        SECTIONS[4],
        open.iter().map(|entry| format!("- Open: {}", entry.line())).chain(closed),
        150,
        &format!("legion trail list --team {id}"),
    );
    lines.extend([String::new(), SECTIONS[5].to_owned()]);
    // What is unfinished matters most to whoever comes next.
    let mut tasks: Vec<&Task> = team.tasks.iter().collect();
    tasks.sort_by_key(|task| task.status == Status::Complete);
    for (shown, task) in tasks.iter().enumerate() {
        // Each of the rest needs a line at least, since every handoff is kept.
        let (block, left) = (task_block(team, task), tasks.len() - shown - 1);
        if lines.len() + block.len() + left + 2 <= LIMITS[1] {
            lines.extend(block);
            continue;
        }
        lines.push(String::new());
        let room = LIMITS[1].saturating_sub(lines.len()).max(1);
        let to_a_line = tasks[shown..].chunks((left + 1).div_ceil(room));
        lines.extend(to_a_line.map(|tasks| {
            format!("- {}", tasks.iter().map(|task| task_line(team, task)).collect::<Vec<_>>().join(" "))
        }));
        break;
    }
    lines
}

pub(super) fn headline(team: &Team, task: &Task) -> String {
    let score = match task.score {
        Some(score) if task.status != Status::Deferred && score < 100 => format!(", score {score}"),
        _ => String::new(),
    };
    let grade = task.evidence().map(|evidence| format!(", evidence: {}", evidence.grade)).unwrap_or_default();
    let work = task.submission.as_ref().map(|work| {
        if task.is_unchanged() {
            return if task.status == Status::Complete { " Done with no change." } else { " No change." }
                .to_owned();
        }
        format!(
            " Commit {}{}.",
            work.commit.short(),
            match (&task.landed, &work.branch) {
                (Some(target), _) => format!(", landed on `{target}`"),
                (None, Some(branch)) => format!(" on `{branch}`"),
                (None, None) => String::new(),
            }
        )
    });
    format!(
        "{}: {} ({}{grade}{score}).{}",
        task.id(),
        clip(&task.spec.title, 200),
        standing(team, task),
        work.unwrap_or_default()
    )
}

fn task_block(team: &Team, task: &Task) -> Vec<String> {
    const HANDOFF_LINES: usize = 15;
    let mut lines = vec![String::new(), format!("### {}", headline(team, task)), String::new()];
    lines.extend(task.spec.description.as_ref().map(|text| format!("- Asked: {}", clip(text, 500))));
    if !task.spec.criteria.is_empty() {
        lines.push(format!("- Criteria: {}", clip(&task.spec.criteria.join("; "), 500)));
    }
    lines.extend(task.review.as_ref().map(|review| {
        format!(
            "- Reviewed by {}: {}, after {}.",
            review.by.handle,
            review.verdict,
            crate::base::text::count(task.loops as usize, "loop")
        )
    }));
    if let Some(work) = &task.submission {
        lines.extend(work.proofs.iter().take(10).map(|proof| {
            format!("- Receipt {}: `{}` {}", proof.receipt, clip(&proof.command, 200), proof.outcome)
        }));
        lines.extend(task.flags().map(|raised| format!("- {raised}")));
    }
    lines.extend(task.trace.iter().map(|(number, proof)| {
        format!(
            "- Criterion {number}: `{}` {} (receipt {})",
            clip(&proof.command, 200),
            proof.outcome,
            proof.receipt
        )
    }));
    for Version { by, handoff, .. } in &task.versions {
        lines.extend([format!("- Handoff from {}:", by.handle), String::new()]);
        let handoff = inert(handoff);
        let mut said = handoff.lines();
        lines.extend(said.by_ref().take(HANDOFF_LINES).map(|line| format!("> {}", one_line(line))));
        let rest = one_line(&said.collect::<Vec<_>>().join(" "));
        if !rest.is_empty() {
            lines.push(format!("> {rest}"));
        }
    }
    lines
}

/// A task for which there is no room in full.
fn task_line(team: &Team, task: &Task) -> String {
    let flags = task.flags().map(|raised| format!(" {raised}"));
    let handoffs = task
        .versions
        .iter()
        .map(|each| format!(" Handoff from {}: \"{}\"", each.by.handle, one_line(&each.handoff)));
    headline(team, task) + &flags.chain(handoffs).collect::<String>()
}

fn one_line(text: &str) -> String {
    clip(text, usize::MAX)
}

/// A heading and at most `room` lines, with a pointer to any that did not fit.
fn section(
    lines: &mut Vec<String>,
    heading: &str,
    mut items: impl Iterator<Item = String>,
    room: usize,
    rest: &str,
) {
    lines.extend([String::new(), heading.to_owned(), String::new()]);
    let before = lines.len();
    lines.extend(items.by_ref().take(room));
    match items.count() {
        0 if lines.len() == before => lines.push("None.".to_owned()),
        0 => {}
        more => lines.push(format!("- And {more} more: `{rest}`")),
    }
}
