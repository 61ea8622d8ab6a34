//! The mail that a decision causes.

use super::{card, submitted};
use crate::base::text::clip;
use crate::mail::{Draft, Label};
use crate::team::findings::Origin;
use crate::team::governance::GovEvent;
use crate::team::rules::seats;
use crate::team::{AssignmentState, Event, Review, RunEvent, Seat, Status, Task, TaskId, Team};
use crate::unit::Party;

/// Each letter and its recipients, given the team as `events` have left it. Nobody is told what
/// they did themselves.
pub fn of(team: &Team, by: &Party, events: &[Event]) -> Vec<(Vec<Party>, Draft)> {
    let reviewed = events.iter().any(|event| matches!(event, Event::Reviewed { .. }));
    let mut outgoing = Notifications { team, by, letters: Vec::new() };
    let (orchestrator, lead) = (&team.charter.orchestrator, &team.charter.lead);
    for event in events {
        match event {
            Event::Seated { seat, .. } => outgoing.general(
                &seat.unit,
                "team_enrolled",
                format!("You are {} in {}", seat.name, team.id()),
                seat.unit
                    .iter()
                    .map(|unit| card::card(team, unit))
                    .chain(card::succession(team, &seat.name))
                    .collect(),
            ),
            Event::Paused { reason } => outgoing.general(
                team.insiders(),
                "team_paused",
                format!("{} is paused", team.id()),
                reason.to_string(),
            ),
            Event::Resumed => outgoing.general(
                team.insiders(),
                "team_resumed",
                format!("{} has resumed", team.id()),
                "Go on: legion task list".into(),
            ),
            Event::Noted(note) if note.task.is_none() => outgoing.general(
                [orchestrator],
                "task_requested",
                format!("{} requests a task", by.handle),
                note.text.clone(),
            ),
            Event::CorrectionOpened { failures } => outgoing.general(
                team.insiders(),
                "team_correction",
                format!("{} failed its gate", team.id()),
                failures.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"),
            ),
            Event::Dissolved { outcome, .. } => outgoing.general(
                team.insiders(),
                "team_dissolved",
                format!("{} is {outcome}", team.id()),
                format!("legion envelope show {}", team.id()),
            ),
            Event::Revealed => {
                for task in team
                    .tasks
                    .iter()
                    .filter(|task| task.status == Status::InReview && !was_moved(events, task.id()))
                {
                    outgoing.ask_review(task);
                }
            }
            Event::Assigned { task, .. } => {
                if let Some(task) = team.task(task) {
                    outgoing.about(
                        task,
                        outgoing.assignees(task),
                        "task_assigned",
                        "is assigned to you",
                        card::brief(team, task),
                    );
                }
            }
            Event::Amended(spec) => {
                if let Some(task) = team.task(&spec.id) {
                    outgoing.about(
                        task,
                        outgoing.owner(task),
                        "task_amended",
                        "was amended",
                        card::brief(team, task),
                    );
                }
            }
            Event::Reviewed { task, review } => {
                if let Some(task) = team.task(task) {
                    outgoing.findings(task, review);
                }
            }
            Event::Gov(GovEvent::Opened(wave)) => {
                for (task, duty) in wave.tasks.iter().filter_map(|id| team.task(id).zip(wave.stage.duty())) {
                    let members =
                        seats::seats_for(team, task, duty).into_iter().flat_map(|seat| &seat.unit).collect();
                    outgoing.about(
                        task,
                        members,
                        "stage_opened",
                        &format!("is ready for {}", wave.stage),
                        format!("legion task show {}\nThen: {}", task.id(), duty.command(task.id())),
                    );
                }
            }
            Event::Gov(GovEvent::Closed) if !orchestrator.id.is_council() && by.id != Party::legion().id => {
                outgoing.general(
                    [orchestrator],
                    "stage_closed",
                    format!("A wave of {} is over", team.id()),
                    super::next::commands(team, orchestrator).join("\n"),
                );
            }
            Event::Told { task, words } => {
                if let Some(task) = team.task(task) {
                    let at_work = task
                        .assignments
                        .iter()
                        .filter(|assignment| assignment.state == AssignmentState::Running);
                    let by_hand = if task.is_held_by_hand() { outgoing.owner(task) } else { Vec::new() };
                    let to = at_work.map(|assignment| &assignment.ship).chain(by_hand).collect();
                    outgoing.about(
                        task,
                        to,
                        crate::team::ORDER_KIND,
                        "has an order from the Council",
                        words.clone(),
                    );
                }
            }
            Event::Run(RunEvent::Nudged { task, duty }) => {
                if let Some(task) = team.task(task) {
                    let body = format!(
                        "You have stopped, but {} is not done until this succeeds: {}",
                        task.id(),
                        duty.command(task.id())
                    );
                    outgoing.about(
                        task,
                        task.assignment(*duty).map(|assignment| &assignment.ship).into_iter().collect(),
                        "task_nudge",
                        "is waiting for you",
                        body,
                    );
                }
            }
            Event::Run(RunEvent::Tried { task, findings, .. }) => {
                let Some(task) = team.task(task) else { continue };
                let owner = if findings.flags.is_empty() { Vec::new() } else { outgoing.owner(task) };
                outgoing.about(task, owner, "task_flagged", "was flagged", submitted::flags(task).join("\n"));
                if !team.is_sealed() && team.governance.is_none() {
                    outgoing.ask_review(task);
                }
            }
            Event::Run(RunEvent::Held { task, why, log, .. }) => {
                if let Some(task) = team.task(task) {
                    outgoing.about(
                        task,
                        outgoing.owner(task),
                        "task_held",
                        "was held at landing",
                        format!("{why}\n{log}"),
                    );
                }
            }
            Event::Moved { task, to, reason } => {
                let Some(task) = team.task(task) else { continue };
                let reason = reason.as_ref().map_or_else(|| clip(&task.spec.title, 200), ToString::to_string);
                match to {
                    Status::InReview if !team.is_sealed() && team.governance.is_none() => {
                        outgoing.ask_review(task)
                    }
                    Status::Passed if !team.is_run() && team.governance.is_none() => outgoing.about(
                        task,
                        vec![if task.authors.contains(&lead.id) { orchestrator } else { lead }],
                        "task_passed",
                        "passed review",
                        format!("legion task accept {}", task.id()),
                    ),
                    Status::Locked => outgoing.about(
                        task,
                        vec![orchestrator, lead],
                        "task_locked",
                        "is locked",
                        format!(
                            "{reason}\nAsk the Council, then: legion task resolve {} --ruling WORDS",
                            task.id()
                        ),
                    ),
                    Status::Blocked if !reviewed => outgoing.about(
                        task,
                        [vec![lead], outgoing.owner(task)].concat(),
                        "task_blocked",
                        "is blocked",
                        reason,
                    ),
                    Status::InProgress if !reviewed && task.held.is_none() => outgoing.about(
                        task,
                        outgoing.owner(task),
                        "task_reopened",
                        "is yours again",
                        card::brief(team, task),
                    ),
                    Status::Pending if by.id == Party::legion().id => {
                        outgoing.about(task, vec![lead], "task_released", "has lost its owner", reason)
                    }
                    Status::Deferred => {
                        outgoing.about(task, outgoing.owner(task), "task_deferred", "is deferred", reason)
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }
    outgoing.announce_ready(events);
    outgoing.letters
}

fn was_moved(events: &[Event], id: &TaskId) -> bool {
    events.iter().any(|event| matches!(event, Event::Moved { task, .. } if task == id))
}

struct Notifications<'t> {
    team: &'t Team,
    by: &'t Party,
    letters: Vec<(Vec<Party>, Draft)>,
}

impl<'t> Notifications<'t> {
    fn owner(&self, task: &'t Task) -> Vec<&'t Party> {
        self.team.worker(task).into_iter().collect()
    }

    fn assignees(&self, task: &Task) -> Vec<&'t Party> {
        self.team.seats.iter().filter(|seat| task.is_for(seat)).flat_map(|seat| &seat.unit).collect()
    }

    fn ask_review(&mut self, task: &Task) {
        let asked = seats::reviewers(self.team, task).into_iter().find_map(|seat| seat.unit.as_ref());
        if task.is_untried() || (asked.is_none() && self.team.is_run()) {
            return;
        }
        let body = format!(
            "{}\n{}\n{}\nThen: legion task review {}{} --verdict pass|warn|block [--accept N=REASON] [--finding TEXT --at FILE:LINE] [--unmet N]",
            card::brief(self.team, task),
            submitted::work(self.team, task),
            submitted::PASSES,
            task.id(),
            task.submission
                .as_ref()
                .map(|work| format!(" --commit {}", work.commit.short()))
                .unwrap_or_default()
        );
        self.about(
            task,
            vec![asked.unwrap_or(&self.team.charter.lead)],
            "task_ready_for_review",
            "is ready for review",
            body,
        );
    }

    /// The owner gets the whole report, and so does anyone to whom a finding is routed.
    fn findings(&mut self, task: &'t Task, report: &Review) {
        let origins =
            report.findings.iter().filter(|finding| finding.counts()).filter_map(|finding| finding.origin);
        let to = origins
            .chain([Origin::Code])
            .filter_map(|origin| seats::route(self.team, task, origin))
            .collect();
        self.about(
            task,
            to,
            "task_review_findings",
            &format!("was reviewed, and is {}", task.status),
            card::report(self.team, task, report),
        );
    }

    /// Tells each member who has nothing in hand that something has become ready for it.
    fn announce_ready(&mut self, events: &[Event]) {
        let frees = |event: &Event| {
            matches!(
                event,
                Event::Added(_)
                    | Event::Moved { to: Status::Complete | Status::Pending | Status::Deferred, .. }
            )
        };
        if !events.iter().any(frees)
            || self.team.governance.is_some()
            || matches!(events.first(), Some(Event::Formed(_)))
        {
            return;
        }
        let busy = |seat: &Seat| {
            self.team
                .tasks
                .underway()
                .any(|task| task.status == Status::InProgress && task.owner.as_ref() == Some(&seat.name))
        };
        let changed: std::collections::HashSet<&TaskId> = events
            .iter()
            .filter_map(|event| match event {
                Event::Added(spec) => Some(&spec.id),
                Event::Moved { task, .. } => Some(task),
                _ => None,
            })
            .collect();
        let is_new = |task: &Task| {
            changed.contains(task.id())
                || task.spec.depends_on.iter().any(|id| changed.contains(id))
                || !task.spec.touches.is_empty()
        };
        let is_by_hand =
            |seat: &&Seat| seat.unit.as_ref().is_some_and(|unit| self.team.assignment_of(&unit.id).is_none());
        for seat in self.team.seats.iter().filter(is_by_hand).filter(|seat| !busy(seat)) {
            if let Some(task) = self.team.ready_for(seat).find(|task| is_new(task)) {
                self.about(
                    task,
                    seat.unit.iter().collect(),
                    "task_ready",
                    "is ready",
                    "legion task claim --next".into(),
                );
            }
        }
    }

    fn about(&mut self, task: &Task, to: Vec<&Party>, kind: &str, what: &str, body: String) {
        let mark = if self.team.is_unverified(task) { " (unverified)" } else { "" };
        self.write(to, kind, format!("{}{mark} {what}", task.id()), body, self.team.thread(task.id()));
    }

    fn general<'p>(
        &mut self,
        to: impl IntoIterator<Item = &'p Party>,
        kind: &str,
        subject: String,
        body: String,
    ) {
        self.write(to.into_iter().collect(), kind, subject, body, Label::like(self.team.id().as_str()));
    }

    fn write(
        &mut self,
        mut to: Vec<&Party>,
        kind: &str,
        subject: String,
        mut body: String,
        thread: Option<Label>,
    ) {
        // All else that a dispatched ship needs is in its next brief.
        let is_news = |party: &Party| match self.team.assignment_of(&party.id) {
            None => true,
            Some((_, assignment)) if assignment.state == AssignmentState::Running => {
                [crate::team::ORDER_KIND, "task_nudge", "task_amended", "team_paused", "team_resumed"]
                    .contains(&kind)
            }
            Some(_) => ["task_review_findings", "task_held", "task_flagged"].contains(&kind),
        };
        to.retain(|party| party.id != self.by.id && is_news(party));
        to.sort_by_key(|party| &party.id);
        to.dedup_by_key(|party| &party.id);
        body.truncate(body.floor_char_boundary(crate::base::MAX_BODY));
        let body = if body.trim().is_empty() { subject.clone() } else { body };
        if !to.is_empty() {
            let draft =
                Draft { subject: Some(subject), body, thread, kind: Label::like(kind), ..Draft::default() };
            self.letters.push((to.into_iter().cloned().collect(), draft));
        }
    }
}
