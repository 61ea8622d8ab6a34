//! What the ships on a host have left for home: decisions, mail and commands. Each stays on disk until home has it.

use std::collections::{HashMap, HashSet};

use super::site::Site;
use crate::base::host::HostError;
use crate::base::time::Time;
use crate::decision::{DecisionId, Decisions};
use crate::git::Commit;
use crate::hub::queue::Key;
use crate::hub::watch::Changes;
use crate::mail::{Inbox, MessageId, State};
use crate::remote::protocol::{Attachment, Up};
use crate::remote::transport::pipe::Outlet;
use crate::ship::close;
use crate::team::findings::{Citation, Finding};
use crate::team::store::home::{self, Home, Request};
use crate::team::{Assignment, Command, Duty, Status, Task, TaskId, Team, refs};

/// What has been sent on this connection.
#[derive(Default)]
pub(super) struct Sent {
    requests: HashSet<Key>,
    mail: HashSet<MessageId>,
    decided: HashMap<DecisionId, crate::decision::State>,
    decisions: Changes,
}

impl Sent {
    /// Sends all that is new. A command is listed first and sent last, so nothing that came before it arrives after it.
    pub fn send(&mut self, site: &Site, team: &Team, outlet: &Outlet) -> Result<(), HostError> {
        let (roster, queue) = (site.teams.roster, home::requests(site.teams.roster.hub));
        let keys = queue.open()?;
        if self.decisions.any_in(&roster.hub.path("decisions")) {
            let all = Decisions::of(roster).all()?.into_iter();
            let changed =
                all.filter(|each| self.decided.insert(each.id.clone(), each.state) != Some(each.state));
            for decision in changed {
                outlet.send(&Up::Decision(Box::new(decision)));
            }
        }
        for inbox in Home::outboxes(team).map(|owner| Inbox::of(roster.hub, &owner)) {
            for (id, state) in
                inbox.sorted_ids(&[State::Stored])?.into_iter().filter(|(id, _)| self.mail.insert(id.clone()))
            {
                // What the programs themselves write here is about this hub, and stays in it.
                let letter = inbox
                    .load_or_warn(&id, state)
                    .filter(|(message, _)| team.assignment_of(&message.from.id).is_some());
                if let Some((message, _)) = letter {
                    outlet.send(&Up::Mail(Box::new(message)));
                }
            }
        }
        for key in keys.into_iter().filter(|key| self.requests.insert(key.clone())) {
            if let Some(request) = roster.hub.ok_or_warn(queue.question(&key)).flatten() {
                send_request(site, team, key, request, outlet)?;
            }
        }
        Ok(())
    }
}

/// Sends what the closed developers among `assignments` have left of tasks that will not land, so that the clone never
/// holds the only copy of anything.
pub(super) fn send_leftovers<'t>(
    site: &Site,
    team: &'t Team,
    assignments: impl IntoIterator<Item = (&'t Task, &'t Assignment)>,
    outlet: &Outlet,
) -> Result<(), HostError> {
    for (task, Assignment { ship, duty, remote_history, .. }) in assignments {
        let is_dropped =
            task.status == Status::Deferred || (team.ended.is_some() && task.status != Status::Complete);
        if !(is_dropped && *duty == Duty::Develop && remote_history.hosts.contains(&site.home.host)) {
            continue;
        }
        let (repository, prefix) = (site.repository()?, close::recovery_refs(&ship.handle));
        let branch = repository.branch_tip(&refs::ship_branch(&ship.handle))?;
        let timed =
            |(name, commit): (String, Commit)| Some((name.strip_prefix(&prefix)?.parse().ok()?, commit));
        let rescued: Vec<(u64, Commit)> =
            repository.refs_under(&prefix)?.into_iter().filter_map(timed).collect();
        let wanted: Vec<_> = branch.iter().chain(rescued.iter().map(|(_, commit)| commit)).cloned().collect();
        if !wanted.is_empty() {
            send_commits(site, team, task.id(), &wanted, outlet)?;
            outlet.send(&Up::Leftovers { ship: ship.id.clone(), branch, rescued });
        }
    }
    Ok(())
}

/// Sends as much of `wanted` as the target of `task` lacks.
fn send_commits(
    site: &Site,
    team: &Team,
    task: &TaskId,
    wanted: &[Commit],
    outlet: &Outlet,
) -> Result<(), HostError> {
    let repository = site.repository()?;
    let target =
        team.run_config.as_ref().map(|run| repository.branch_tip(&run.target_of(task))).transpose()?;
    let mut known: Vec<_> = target.flatten().into_iter().chain([site.opening.lineage.head.clone()]).collect();
    known.retain(|commit| repository.has(commit));
    outlet.send_file(repository.pack(wanted, &known)?, Up::Objects);
    Ok(())
}

/// Notes that the letter `id` is home.
pub(super) fn confirm(site: &Site, team: &Team, id: &MessageId) -> Result<(), HostError> {
    let inboxes = Home::outboxes(team).map(|owner| Inbox::of(site.teams.roster.hub, &owner));
    for inbox in inboxes.iter() {
        inbox.ack(id).map(drop)?;
    }
    Ok(())
}

fn send_request(
    site: &Site,
    team: &Team,
    key: Key,
    request: Request,
    outlet: &Outlet,
) -> Result<(), HostError> {
    let receipt = |id| Attachment::receipt(site.teams.roster.hub, id);
    let attached = match &request.command {
        Command::Submit { task, submission, .. } => {
            send_commits(site, team, task, std::slice::from_ref(&submission.commit), outlet)?;
            submission.proofs.iter().filter_map(|proof| receipt(&proof.receipt)).collect()
        }
        Command::Review(judgement) => {
            let cited = |finding: &Finding| match finding.citation.as_ref()? {
                Citation::Receipt(id) => Attachment::receipt(site.teams.roster.hub, &id.parse().ok()?),
                Citation::File(_) => {
                    Attachment::evidence(site.teams, team.id(), &finding.evidence.as_ref()?.hash)
                }
                _ => None,
            };
            let traced = judgement.trace.iter().filter_map(|(_, proof, _)| receipt(&proof.receipt));
            traced.chain(judgement.findings.iter().filter_map(cited)).collect()
        }
        _ => Vec::new(),
    };
    outlet.send(&Up::Request { key, request: Box::new(request), attached, now: Time::now() });
    Ok(())
}
