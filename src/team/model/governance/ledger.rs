//! GT: a score for each seat that pays only for work that integrates. It has nothing to do with model
//! tokens. Nothing here is stored: it is one more fold over the journal.

use serde::{Deserialize, Serialize};

use super::{Award, GovEvent};
use crate::base::name::words;
use crate::base::time::Time;
use crate::git::Content;
use crate::team::model::findings::Severity;
use crate::team::model::paged::{Paged, Part};
use crate::team::{Event, Review, Role, RunEvent, SeatName, Status, Task, TaskId, Team};

pub const START: i32 = 100;
/// The most that one ruling gives a seat, or takes from it.
pub const MOST_BY_RULING: i32 = 20;

const PASSED: i32 = 15;
const REJECTED: i32 = -20;
const FOUND: i32 = 10;
const MISSED: i32 = -10;
const BROKE: i32 = -20;

words! {
    /// What has become of a movement. A loss is booked at once, and a gain starts in escrow.
    Fate { Booked = "booked", Escrow = "escrow", Released = "released", Forfeited = "forfeited" }
}

words! {
    /// Why GT moved.
    Ground {
        Ruling = "by a ruling",
        Rejected = "its review rejected it",
        TestFailed = "its test failed",
        Missed = "it passed what then failed its test",
        Reviewed = "it passed review",
        Tested = "it passed its test",
        Found = "an error that it found was fixed",
        Broke = "it failed to integrate",
    }
}

/// Whoever holds a seat: its first holder is generation 1, and each successor is the next.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Holder {
    pub seat: SeatName,
    pub generation: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Movement {
    #[serde(flatten)]
    pub holder: Holder,
    pub amount: i32,
    pub why: Ground,
    pub task: TaskId,
    pub phase: usize,
    pub fate: Fate,
    pub at: Time,
}

/// One holder's GT.
#[derive(Debug, PartialEq, Serialize)]
pub struct Balance {
    #[serde(flatten)]
    pub holder: Holder,
    pub confirmed: i32,
    pub escrow: i32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    pub movements: Paged<Movement>,
    /// Each holder that was eliminated, in order.
    pub eliminated: Vec<Holder>,
    /// Who has passed each task, the latest last.
    passers: Paged<(TaskId, Holder)>,
    /// The errors that pay once their stage passes the task with other content.
    claims: Vec<Claim>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Claim {
    task: TaskId,
    finder: Holder,
    found_in: Status,
    content: Option<Content>,
}

impl Ledger {
    /// Whoever has `seat` now.
    pub fn holder(&self, seat: &SeatName) -> Holder {
        Holder {
            seat: seat.clone(),
            generation: 1 + self.eliminated.iter().filter(|gone| gone.seat == *seat).count() as u32,
        }
    }

    /// What `holder` has, confirmed and in escrow.
    pub fn balance(&self, holder: Holder) -> Balance {
        let sum = |fates: &[Fate]| {
            self.of(&holder).filter(|each| fates.contains(&each.fate)).map(|each| each.amount).sum::<i32>()
        };
        Balance {
            confirmed: START + sum(&[Fate::Booked, Fate::Released]),
            escrow: sum(&[Fate::Escrow]),
            holder,
        }
    }

    /// Of those who hold the scored seats now.
    pub fn balances(&self, team: &Team) -> Vec<Balance> {
        let scored = team.seats.iter().filter(|seat| seat.role != Role::Inspector);
        scored.map(|seat| self.balance(self.holder(&seat.name))).collect()
    }

    /// The movements of one holder.
    pub fn of<'l>(&'l self, holder: &'l Holder) -> impl Iterator<Item = &'l Movement> {
        self.movements.iter().filter(move |each| each.holder == *holder)
    }

    pub(in crate::team) fn parts(&mut self) -> impl Iterator<Item = &mut dyn Part> {
        self.movements.parts().chain(self.passers.parts())
    }

    /// Takes in `event`, which has not yet been applied to `team`.
    pub(in crate::team) fn enter(&mut self, team: &Team, event: &Event) {
        let scored = |id: &TaskId| if id.is_final() { None } else { team.task(id) };
        match event {
            Event::Reviewed { task, review } => {
                if let Some(task) = scored(task) {
                    self.judged(team, task, review);
                }
            }
            Event::Moved { task, to: Status::InTest | Status::Passed, .. } => {
                if let Some(task) = scored(task) {
                    self.passed(team, task);
                }
            }
            Event::Moved { task, to: Status::Deferred, .. } => {
                self.close(Fate::Forfeited, |each| each.task == *task)
            }
            Event::Run(RunEvent::Held { task, .. }) => {
                if let Some(task) = scored(task) {
                    self.broke(team, task);
                }
            }
            Event::Gov(GovEvent::Judged(ruling)) => {
                self.claims.retain(|claim| claim.task != ruling.task || ruling.verdict != Award::Accept);
                for ((seat, amount), task) in
                    ruling.adjust.iter().zip(scored(&ruling.task).into_iter().cycle())
                {
                    self.book(team, task, Some(self.holder(seat)), *amount, Ground::Ruling);
                }
            }
            Event::Gov(GovEvent::Integrated(phase)) => {
                self.close(Fate::Released, |each| each.phase == *phase)
            }
            Event::Gov(GovEvent::Succeeded(seat)) => {
                let holder = self.holder(seat);
                self.close(Fate::Forfeited, |each| each.holder == holder);
                self.eliminated.push(holder);
            }
            Event::Dissolved { .. } => self.close(Fate::Forfeited, |_| true),
            _ => {}
        }
    }

    fn judged(&mut self, team: &Team, task: &Task, review: &Review) {
        let (id, judge) = (task.id(), team.seat_of(&review.by.id).map(|seat| self.holder(&seat.name)));
        if !review.rejected {
            if let Some(judge) = judge {
                self.passers.push((id.clone(), judge));
            }
            return;
        }
        let tested = task.status == Status::InTest;
        self.book(
            team,
            task,
            self.developer(task),
            REJECTED,
            if tested { Ground::TestFailed } else { Ground::Rejected },
        );
        if tested && task.review.as_ref().is_some_and(|review| !review.rejected) {
            let reviewer =
                self.passers.iter().rfind(|(passed, _)| passed == id).map(|(_, reviewer)| reviewer.clone());
            self.book(team, task, reviewer, MISSED, Ground::Missed);
        }
        let errors =
            review.findings.iter().filter(|finding| finding.counts() && finding.severity == Severity::Error);
        let claim =
            |finder| Claim { task: id.clone(), finder, found_in: task.status, content: content(task) };
        self.claims.extend(errors.filter_map(|_| judge.clone()).map(claim));
    }

    fn passed(&mut self, team: &Team, task: &Task) {
        let why = match task.status {
            Status::InReview if !task.is_being_fixed() => Ground::Reviewed,
            Status::InTest => Ground::Tested,
            _ => return,
        };
        self.book(team, task, self.developer(task), PASSED, why);
        let settled: Vec<Claim> = self
            .claims
            .extract_if(.., |claim| claim.task == *task.id() && claim.found_in == task.status)
            .collect();
        for claim in settled.into_iter().filter(|claim| claim.content != content(task)) {
            self.book(team, task, Some(claim.finder), FOUND, Ground::Found);
        }
    }

    fn broke(&mut self, team: &Team, task: &Task) {
        let passers =
            self.passers.iter().filter(|(passed, _)| passed == task.id()).map(|(_, holder)| holder.clone());
        let liable: Vec<Holder> = passers.chain(self.developer(task)).collect();
        self.close(Fate::Forfeited, |each| each.task == *task.id() && liable.contains(&each.holder));
        self.book(team, task, self.developer(task), BROKE, Ground::Broke);
    }

    fn developer(&self, task: &Task) -> Option<Holder> {
        task.owner.as_ref().map(|seat| self.holder(seat))
    }

    /// A successor neither gains nor loses by what came before it.
    fn book(&mut self, team: &Team, task: &Task, holder: Option<Holder>, amount: i32, why: Ground) {
        let Some(holder) = holder.filter(|holder| amount != 0 && !self.eliminated.contains(holder)) else {
            return;
        };
        let phase = task.spec.phase.unwrap_or_default();
        let fate = if amount > 0 { Fate::Escrow } else { Fate::Booked };
        self.movements.push(Movement {
            holder,
            amount,
            why,
            task: task.id().clone(),
            phase,
            fate,
            at: team.clock,
        });
    }

    fn close(&mut self, fate: Fate, which: impl Fn(&Movement) -> bool) {
        for each in self.movements.select_mut(|each| each.fate == Fate::Escrow && which(each)) {
            each.fate = fate;
        }
    }
}

fn content(task: &Task) -> Option<Content> {
    Some(task.submission.as_ref()?.content.clone())
}
