//! Teams and tasks. Every result ends with the commands that are open to the caller.

use serde_json::{Value, json};

use super::message::with;
use crate::base::text::count;
use crate::cli::output::{Cell, Column, Fields, Format, List, Tone, View, object};
use crate::cli::{Context, Outcome};
use crate::flags::{Evidence, Grade};
use crate::team::rules::RuleContext;
use crate::team::store::Teams;
use crate::team::text::{card, next, submitted};
use crate::team::{Raised, Refusal, Review, Seat, Status, Task, Team, gate};
use crate::unit::Party;

pub fn show(cx: &Context, team: &Team, by: &Party, view: View) -> Outcome {
    let next = next::commands(team, by);
    cx.show_with_next(view, &next)?;
    if next.is_empty() && cx.out.format != Format::Json {
        cx.out.hint(next::DISMISSED);
    }
    Ok(())
}

pub fn team(teams: Teams, team: &Team) -> View {
    let charter = &team.charter;
    let members = team
        .seats
        .iter()
        .map(|seat| format!("{}={}", seat.unit.as_ref().map_or("(vacant)", |_| seat.label()), seat.role));
    let complete = team.tasks.iter().filter(|task| task.status == Status::Complete).count();
    let fields: Fields = vec![
        ("id", Cell::of(team.id()).tone(Tone::Strong)),
        ("mission", Cell::of(&charter.mission)),
        ("status", Cell::of(team.status())),
        ("pausedFor", Cell::of(team.paused.as_ref().map(ToString::to_string))),
        ("orchestrator", Cell::of(&charter.orchestrator.handle)),
        ("lead", Cell::of(&charter.lead.handle)),
        ("members", Cell::of(members.collect::<Vec<_>>())),
        ("preset", Cell::of(charter.preset)),
        ("parent", Cell::of(&charter.parent)),
        ("checks", Cell::of(&charter.checks)),
        (
            "tasks",
            Cell::of(team.tasks.len()).shown_as(format!("{complete} of {} complete", team.tasks.len())),
        ),
        ("trail", Cell::of(team.trail.len())),
        ("echoes", Cell::of(team.echoes)),
        ("corrections", Cell::of(team.corrections)),
        ("tasksFile", Cell::path(Some(&teams.file(team.id(), "tasks.yaml")))),
    ];
    let seat = |seat: &Seat| {
        let unit = seat.unit.as_ref();
        json!({"seat": seat.name, "role": seat.role, "id": unit.map(|unit| &unit.id), "handle": unit.map(|unit| &unit.handle), "manager": seat.manager})
    };
    let json = with(object(&fields), "members", team.seats.iter().map(seat).collect::<Value>());
    let json = with(json, "score", json!(gate::mean(team)));
    View::record(fields).without_empty().with_json(json)
}

/// Without `work`, nothing that anyone has said of it.
pub fn task_json(team: &Team, task: &Task, work: bool) -> Value {
    let spec = &task.spec;
    json!({
        "id": spec.id,
        "title": spec.title,
        "status": task.status,
        "assignedTo": team.assigned_label(task),
        "owner": team.owner_label(task),
        "dependsOn": spec.depends_on,
        "score": if work { task.score } else { None },
        "evidence": task.evidence().filter(|_| work).map(|evidence| evidence.grade),
        "loops": task.loops,
        "unverified": team.is_unverified(task),
        "reason": if work { task.reason.as_ref().map(ToString::to_string) } else { None },
    })
}

/// One task. With `work`, also what was submitted for it and how that was reviewed.
pub fn task(team: &Team, task: &Task, work: bool) -> View {
    let spec = &task.spec;
    let (submission, review) =
        if work { (task.submission.as_ref(), task.review.as_deref()) } else { (None, None) };
    let more = json!({
        "team": team.id(),
        "description": spec.description,
        "criteria": spec.criteria,
        "checks": team.checks(task).collect::<Vec<_>>(),
        "touches": spec.touches,
        "threshold": team.threshold(task),
        "commit": task.submission.as_ref().filter(|_| work || !team.is_sealed()).map(|work| &work.commit),
        "branch": submission.and_then(|work| work.branch.as_ref()),
        "handoff": submission.map(|work| &work.handoff),
        "receipts": submission.iter().flat_map(|work| &work.proofs).map(|proof| &proof.receipt).collect::<Vec<_>>(),
        "flags": task.flags().filter(|_| work).map(flag_json).collect::<Value>(),
        "grading": task.evidence().filter(|_| work).map(grading_json),
        "testsFirst": task.tests_first.as_ref().filter(|_| work),
        "handoffs": task.versions.iter().filter(|_| work).map(|version| &version.handoff).collect::<Vec<_>>(),
        "verdict": review.map(|review| review.verdict),
        "findings": review.map_or(&[][..], |review| &review.findings),
        "compliance": review.map(|review: &Review| card::compliance(review).into_iter().collect::<Value>()),
        "trail": if work { team.open_trail(Some(task.id())) } else { Vec::new() },
    "phase": spec.phase,
    "trace": review.iter().flat_map(|review| &review.trace).map(|(number, proof)| json!({"criterion": number, "receipt": proof.receipt, "command": proof.command})).collect::<Value>(),
    });
    let json = more
        .as_object()
        .into_iter()
        .flatten()
        .fold(task_json(team, task, work), |json, (key, value)| with(json, key, value.clone()));
    let fields = vec![
        ("id", Cell::of(&spec.id).tone(Tone::Strong)),
        ("status", status(task)),
        ("assignedTo", Cell::of(team.assigned_label(task))),
        ("owner", Cell::of(team.owner_label(task))),
        ("dependsOn", Cell::of(&spec.depends_on)),
        ("evidence", grade(task.evidence().filter(|_| work))),
        ("loops", Cell::of(task.loops)),
    ];
    let prose = [
        Some(if work { card::brief(team, task) } else { card::definition(team, task) }),
        work.then(|| submitted::work(team, task)),
        review.map(|review| card::report(team, task, review)),
    ];
    View::record(fields).without_empty().with_note("card", prose.into_iter().flatten()).with_json(json)
}

pub fn grade(evidence: Option<&Evidence>) -> Cell {
    let grade = evidence.map(|evidence| evidence.grade);
    Cell::of(grade).tone(match grade {
        Some(Grade::Proved | Grade::Covered) => Tone::Good,
        Some(Grade::Unproved | Grade::Unknown) => Tone::Notice,
        _ => Tone::Plain,
    })
}

/// What a grade rests on.
pub fn grading_json(evidence: &Evidence) -> Value {
    json!({"reason": evidence.reason(), "noticed": evidence.noticed, "unnoticed": evidence.unnoticed})
}

pub fn flag_json(Raised { number, flag, accepted }: Raised) -> Value {
    json!({
        "n": number,
        "kind": flag.kind(),
        "paths": flag.paths,
        "detail": flag.detail.to_string(),
        "mustAccept": flag.kind().must_be_accepted(),
        "accepted": accepted.map(|word| json!({"by": word.by.handle, "reason": word.reason})),
    })
}

pub fn tasks(ask: RuleContext, tasks: &[&Task]) -> View {
    let team = ask.team;
    let row = |task: &&Task| {
        vec![
            Cell::of(task.id()).tone(Tone::Strong),
            status(task),
            Cell::of(team.assigned_label(task)),
            Cell::of(team.owner_label(task)),
            Cell::of(&task.spec.depends_on),
            grade(task.evidence().filter(|_| ask.sees_work(task))),
            Cell::tally(Some(task.loops as usize), Tone::Notice),
            Cell::of(format!(
                "{}{}",
                if team.is_unverified(task) { "(unverified) " } else { "" },
                task.spec.title
            )),
        ]
    };
    let columns = vec![
        Column::new("id"),
        Column::new("status"),
        Column::new("assignedTo").expendable(4),
        Column::new("owner").expendable(1),
        Column::new("dependsOn").expendable(5).elastic(),
        Column::new("evidence").expendable(2),
        Column::new("loops").expendable(3),
        Column::new("title").elastic(),
    ];
    let list = List {
        name: "tasks",
        columns,
        rows: tasks.iter().map(row).collect(),
        summary: count(tasks.len(), "task"),
    };
    View::rows(list, tasks.iter().map(|task| task_json(team, task, ask.sees_work(task))).collect())
}

fn status(task: &Task) -> Cell {
    Cell::of(task.status).tone(tone(task.status))
}

pub fn tone(status: Status) -> Tone {
    match status {
        Status::Pending | Status::Deferred => Tone::Quiet,
        Status::WritingTests | Status::InProgress | Status::InReview | Status::InTest => Tone::Notice,
        Status::Passed | Status::Complete => Tone::Good,
        Status::Blocked | Status::Locked => Tone::Bad,
    }
}

/// Prints what a refused request left on record, and then the refusal.
pub fn refused(cx: &Context, ask: RuleContext, view: View, refusal: Refusal) -> Outcome {
    cx.show(view.with_next(&next::commands(ask.team, ask.by)).0)?;
    Err(ask.refuse(refusal).into())
}
