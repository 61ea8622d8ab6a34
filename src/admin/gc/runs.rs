//! What `admin gc` frees of teams that ended long ago.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use crate::base::time::Time;
use crate::checks::{ReceiptId, Receipts};
use crate::decision::{Decision, Decisions};
use crate::git::{Checkout, Commit};
use crate::run::{RunError, clean};
use crate::team::findings::Citation;
use crate::team::store::{Teams, dispatcher_lock, questions};
use crate::team::{Event, Status, Team, TeamId};
use crate::unit::UnitId;

/// The hub's teams, sorted into those that go and those that stay.
pub(super) struct Runs<'h> {
    teams: Teams<'h>,
    spent: Vec<Team>,
    kept: Vec<Team>,
    /// The receipts that the teams which stay refer to. `None` if one of them could not be read.
    cited: Option<HashSet<ReceiptId>>,
}

impl<'h> Runs<'h> {
    /// A team goes once it has been over for `age`, the team above it has ended, and its ships are closed.
    pub fn sort(teams: Teams<'h>, age: Duration) -> Result<Self, RunError> {
        let (hub, unfinished) = (teams.roster.hub, teams.unfinished_ids(None)?);
        let mut runs = Self { teams, spent: Vec::new(), kept: Vec::new(), cited: Some(HashSet::new()) };
        for id in teams.ids()? {
            let (mut cited, mut last) = (Vec::new(), Time::default());
            let read = teams.follow(&id, |_, entry| {
                last = entry.at;
                cited.extend(entry.events.iter().flat_map(receipts_in));
            });
            let is_over = |team: &Team| {
                team.ended.is_some()
                    && last.age(Time::now()) >= age
                    && team.charter.parent.as_ref().is_none_or(|parent| !unfinished.contains(parent))
                    && !dispatcher_lock::is_running(teams, &id)
            };
            match hub.ok_or_warn(read) {
                Some(Some(team)) if is_over(&team) && runs.has_closed_its_ships(&team) => {
                    runs.spent.push(team)
                }
                Some(team) => {
                    runs.kept.extend(team);
                    if let Some(all) = &mut runs.cited {
                        all.extend(cited.drain(..));
                    }
                }
                None => runs.cited = None,
            }
        }
        Ok(runs)
    }

    /// The ships of the teams that go, whose mail goes with them, read or not.
    pub fn spent_ships(&self) -> HashSet<&UnitId> {
        self.spent.iter().flat_map(ships).collect()
    }

    /// The ships of the teams that stay, whose reports need what those used.
    pub fn kept_ships(&self) -> HashSet<&UnitId> {
        self.kept.iter().flat_map(ships).collect()
    }

    /// Removes our refs for the teams that go, but none that holds work which would be lost. Returns how many.
    pub fn free_refs(&self, dry_run: bool) -> Result<usize, RunError> {
        let (mut merged, mut pins) = (0, BTreeSet::<(&PathBuf, String)>::new());
        for team in &self.spent {
            let Some(path) = &team.charter.repository else { continue };
            let Some(repository) = Checkout::open_repository(path) else { continue };
            merged += clean::merged_refs(self.teams.roster, &repository, team, dry_run)?;
            let mut ours = repository.refs_under(&team.id().refs())?;
            ours.retain(|(_, commit)| !is_unfinished_work(team, commit) || repository.is_on_a_branch(commit));
            if !self.kept.iter().any(|other| other.charter.repository.as_ref() == Some(path)) {
                ours.extend(repository.refs_under("refs/legion/fetched")?);
            }
            for (name, commit) in ours {
                if !dry_run {
                    repository.unpin(&name, &commit)?;
                }
                pins.insert((path, name));
            }
        }
        Ok(merged + pins.len())
    }

    /// Removes the decisions that were about the teams that go, or held by their ships. Returns how many.
    pub fn free_decisions(&self, dry_run: bool) -> Result<usize, RunError> {
        let (decisions, ships) = (Decisions::of(self.teams.roster), self.spent_ships());
        let is_theirs = |decision: &Decision| {
            ships.contains(&decision.holder.id)
                || self.spent.iter().any(|team| questions::is_about(team.id(), &decision.scope))
        };
        Ok(if dry_run {
            decisions.all()?.into_iter().filter(is_theirs).count()
        } else {
            decisions.remove(is_theirs)?
        })
    }

    /// Removes the receipts older than `age` that no team which stays cites, or may yet. Returns how many.
    pub fn free_receipts(&self, age: Duration, dry_run: bool) -> Result<usize, RunError> {
        let (receipts, now) = (Receipts::of(self.teams.roster.hub), Time::now());
        let Some(cited) = &self.cited else { return Ok(0) };
        let is_at_work =
            |unit: &UnitId| self.kept.iter().any(|team| team.ended.is_none() && team.includes(unit));
        let spent: Vec<_> = receipts
            .newest()?
            .filter(|receipt| {
                receipt.at.age(now) >= age
                    && !cited.contains(&receipt.id)
                    && !receipt.unit.as_ref().is_some_and(|unit| is_at_work(&unit.id))
            })
            .collect();
        if !dry_run {
            for receipt in spent.iter() {
                receipts.remove(receipt)?;
            }
        }
        Ok(spent.len())
    }

    /// Removes the teams themselves. This comes last, so that a second try still finds all that was theirs.
    pub fn free_teams(&self, dry_run: bool) -> Result<usize, RunError> {
        if !dry_run {
            for team in &self.spent {
                self.teams.erase(team)?;
            }
            let is_known = |id: &TeamId| self.kept.iter().any(|team| team.id() == id);
            for id in self.teams.ids()?.iter().filter(|id| !is_known(id)) {
                self.teams.erase_remains(id)?;
            }
        }
        Ok(self.spent.len())
    }

    fn has_closed_its_ships(&self, team: &Team) -> bool {
        let roster = self.teams.roster;
        let is_closed = |ship| roster.get(ship).is_ok_and(|unit| unit.as_ref().is_none_or(super::is_closed));
        let closed = ships(team).all(is_closed);
        if !closed {
            roster.hub.warn(format!(
                "{} is kept, as it has a ship that is not closed: see `fleet clean`",
                team.id()
            ));
        }
        closed
    }
}

fn ships(team: &Team) -> impl Iterator<Item = &UnitId> {
    team.assignments().map(|(_, assignment)| &assignment.ship.id)
}

/// Whether `commit` is the last that was submitted for a task which was never completed.
fn is_unfinished_work(team: &Team, commit: &Commit) -> bool {
    let left = team.tasks.iter().filter(|task| task.status != Status::Complete);
    left.flat_map(|task| &task.submission).any(|work| work.commit == *commit)
}

fn receipts_in(event: &Event) -> Vec<ReceiptId> {
    match event {
        Event::Submitted { submission, .. } => {
            submission.proofs.iter().map(|proof| proof.receipt.clone()).collect()
        }
        Event::Reviewed { review, .. } => {
            let cited = review.findings.iter().filter_map(|finding| match &finding.citation {
                Some(Citation::Receipt(id)) => id.parse().ok(),
                _ => None,
            });
            review.trace.iter().map(|(_, proof)| proof.receipt.clone()).chain(cited).collect()
        }
        _ => Vec::new(),
    }
}
