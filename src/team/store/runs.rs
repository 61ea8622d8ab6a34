//! What is kept of a governed run beside its journal.
//!
//! ```text
//! teams/<id>/reports/phase-<n>.md, final.md
//! index/runs/<time formed>-<id>
//! ```

use std::path::PathBuf;

use super::{TeamError, Teams};
use crate::hub::HubError;
use crate::team::governance::{GovCommand, GovEvent};
use crate::team::rules::stages;
use crate::team::text::governed;
use crate::team::{Command, Event, Team, TeamId};
use crate::unit::Party;
use crate::unit::usage::Spent;

pub(super) const FINAL_REPORT: &str = "reports/final.md";

impl Teams<'_> {
    /// Every governed run, the newest first, with no journal read.
    pub fn run_ids(&self) -> Result<impl ExactSizeIterator<Item = Option<TeamId>>, HubError> {
        let mut names: Vec<String> = self.roster.hub.set("runs").members()?;
        names.sort_unstable();
        Ok(names.into_iter().rev().map(|name| name.split_once('-')?.1.parse().ok()))
    }

    /// The final report, else that of the newest phase.
    pub fn report(&self, team: &Team) -> Option<PathBuf> {
        let phases = team
            .governance
            .iter()
            .flat_map(|run| run.integrated.iter().rev().map(|phase| phase_report(*phase)));
        [FINAL_REPORT.to_owned()]
            .into_iter()
            .chain(phases)
            .map(|name| self.file(team.id(), &name))
            .find(|file| file.exists())
    }

    /// What its members and ships have used.
    pub fn usage(&self, team: &Team) -> Spent {
        let members = team.seats.iter().flat_map(|seat| &seat.unit);
        let mut units: Vec<_> = members
            .chain(team.assignments().map(|(_, assignment)| &assignment.ship))
            .map(|party| &party.id)
            .collect();
        units.sort();
        units.dedup();
        self.roster.usage_of(units)
    }

    /// The model tokens that a governed run has used, if any harness says.
    fn tokens(&self, team: &Team) -> Option<u64> {
        let counted = team.governance.as_ref()?.tokens;
        self.usage(team).tokens().max(counted)
    }

    /// Brings the count in the journal, which is what the budget is held to, up to date.
    pub fn meter(&self, team: &Team) -> Result<(), TeamError> {
        match if team.ended.is_none() { self.tokens(team) } else { None } {
            Some(tokens) => self
                .change(team.id(), &Party::legion(), |_| Ok(Command::Gov(GovCommand::Meter(tokens))))
                .map(drop),
            None => Ok(()),
        }
    }
}

pub(super) fn list(teams: Teams, team: &Team) -> Result<(), HubError> {
    if team.governance.is_some() {
        teams.roster.hub.set("runs").add(&entry(team))?;
    }
    Ok(())
}

pub(super) fn unlist(teams: Teams, team: &Team) -> Result<(), HubError> {
    teams.roster.hub.set("runs").remove(&entry(team))
}

fn entry(team: &Team) -> String {
    format!("{:020}-{}", team.charter.formed_at.millis(), team.id())
}

/// Writes the reports that are due, and loosens the postures that were waiting.
pub(super) fn settle(teams: Teams, team: &Team, events: &[Event]) -> Result<(), HubError> {
    let Some(run) = &team.governance else { return Ok(()) };
    let write =
        |name: &str, text: String| teams.roster.hub.replace(&teams.file(team.id(), name), text.as_bytes());
    for event in events {
        match event {
            Event::Gov(GovEvent::Integrated(phase)) => {
                write(&phase_report(*phase), governed::phase(team, run, &teams.usage(team), *phase))?
            }
            Event::Dissolved { .. } => write(FINAL_REPORT, governed::last(team, run, &teams.usage(team)))?,
            _ => {}
        }
    }
    if !stages::is_running(team) {
        for party in team.insiders() {
            loosen(teams, team, party);
        }
    }
    Ok(())
}

fn loosen(teams: Teams, team: &Team, party: &Party) {
    let waiting = teams.roster.get(&party.id).ok().flatten().and_then(|unit| unit.loosening);
    if let Some(due) = waiting.filter(|waiting| team.ended.is_some() || !waiting.whole_run) {
        teams.roster.hub.ok_or_warn(
            teams.roster.update(&party.id, |unit| (unit.posture, unit.loosening) = (due.to, None)),
        );
    }
}

fn phase_report(phase: usize) -> String {
    format!("reports/phase-{phase}.md")
}
