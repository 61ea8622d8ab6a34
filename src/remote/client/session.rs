//! One connection to a relay that serves a team: opening it, and keeping the host's journal and clone supplied.

use std::time::Duration;

use crate::base::host::{Host, HostError};
use crate::base::time::Time;
use crate::git::{Checkout, Commit, GitError};
use crate::hub::queue::Key;
use crate::hub::settings::Settings;
use crate::land;
use crate::remote::protocol::{Address, Attachment, Call, Down, Opening, Supply, Up};
use crate::remote::transport::dial::{Connection, Greeting};
use crate::team::store::replica::Feed;
use crate::team::store::{TeamError, Teams};
use crate::team::{Duty, Task, Team, TeamId};
use crate::unit::{Unit, UnitId};
use crate::workflow::WorkflowError;

/// How long a relay may take to open its hub and its clone, for which it may have to end an earlier relay.
const OPENING: Duration = Duration::from_secs(60);
/// How many of the commits that were last sent are remembered. An older one is nearly always an ancestor of these.
const REMEMBERED: usize = 32;
const LINES_IN_A_FRAME: usize = 500;

/// A relay that has opened a team's hub.
pub(super) struct Session<'h> {
    pub teams: Teams<'h>,
    pub host: Host,
    pub connection: Connection,
    pub greeting: Greeting,
    /// The number of the host's hub.
    pub hub: u64,
    pub repository: Checkout,
    feed: Feed,
    silence: Duration,
    /// Where the target was when it opened.
    head: Commit,
    /// Commits that the host is known to have.
    known: Vec<Commit>,
}

impl Address {
    /// The place of `repository` on `host`.
    pub fn of(host: &Host, repository: &Checkout) -> Result<Self, GitError> {
        let name = repository.repository().file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self {
            root: host.root.clone(),
            host: host.name.clone(),
            repository: (repository.repository_id()?, name),
        })
    }
}

impl<'h> Session<'h> {
    /// Dials `host`, waits for its relay for as long as `goes_on`, and brings its copy of the journal up to date.
    pub fn open(
        teams: Teams<'h>,
        id: &TeamId,
        host: &Host,
        goes_on: impl Fn(Duration) -> bool,
    ) -> Result<Self, HostError> {
        let mut connection = Connection::open(host)?;
        let greeting = connection.greeting(&goes_on)?;
        let team = teams.load(id)?.ok_or_else(|| TeamError::Unknown(id.clone()))?;
        let (repository, opening) = opening(teams, &team, host)?;
        let (head, silence) = (opening.lineage.head.clone(), opening.silence);
        connection.send(&Down::Open(Box::new(opening)));
        let (hub, extent, mut known) = await_frame(&mut connection, OPENING, |frame| match frame {
            Up::Opened { hub, extent, tips } => Some((hub, extent, tips)),
            _ => None,
        })?;
        known.retain(|commit| repository.has(commit));
        let (feed, lines, afresh) = Feed::open(teams, id, &extent)?;
        for (number, lines) in lines.chunks(LINES_IN_A_FRAME).enumerate() {
            connection.send(&Down::Lines {
                lines: lines.to_vec(),
                now: Time::now(),
                afresh: afresh && number == 0,
            });
        }
        Ok(Self {
            teams,
            host: host.clone(),
            connection,
            greeting,
            hub,
            repository,
            feed,
            silence,
            head,
            known,
        })
    }

    /// As of the last line that was sent.
    pub fn team(&self) -> &Team {
        &self.feed.team
    }

    /// Has the relay start to report, from where our copies of its ships' events end.
    pub fn serve(&mut self) -> Result<(), HostError> {
        self.offer(vec![self.head.clone()])?;
        let copied = |ship: &UnitId| {
            let own = self
                .teams
                .roster
                .entries(ship)
                .filter_map(|entry| entry.copied)
                .filter(|(hub, _)| *hub == self.hub);
            Some((ship.clone(), own.last()?.1))
        };
        let open = self
            .team()
            .assignments()
            .filter(|(_, assignment)| assignment.remote_history.hosts.contains(&self.host.name));
        self.connection
            .send(&Down::Serve(open.filter_map(|(_, assignment)| copied(&assignment.ship.id)).collect()));
        Ok(())
    }

    /// The next frame, as [`Connection::receive`] gives it.
    pub fn receive(&mut self, at_most: Duration) -> Result<Option<Up>, HostError> {
        match self.connection.receive(at_most, self.silence)? {
            Some(Up::Failed(error)) => Err(error),
            frame => Ok(frame),
        }
    }

    /// Sends what the journal has gained.
    pub fn send_lines(&mut self) -> Result<(), HostError> {
        let lines = self.feed.more(self.teams)?;
        if !lines.is_empty() {
            self.connection.send(&Down::Lines { lines, now: Time::now(), afresh: false });
        }
        Ok(())
    }

    /// Sends `call`, after all that the host needs for it.
    pub fn place(&mut self, key: Key, call: Call) -> Result<(), HostError> {
        self.send_lines()?;
        if let Call::Launch(turn) = &call {
            self.supply(&turn.ship)?;
        }
        self.connection.send(&Down::Call(key, call));
        Ok(())
    }

    /// Notes that the host has `commit`.
    pub fn remember(&mut self, commit: Commit) {
        self.known.push(commit);
        self.known.drain(..self.known.len().saturating_sub(REMEMBERED));
    }

    fn supply(&mut self, ship: &UnitId) -> Result<(), HostError> {
        let team = self.team();
        let (Some((task, assignment)), Some(run)) = (team.assignment_of(ship), &team.run_config) else {
            return Ok(());
        };
        let mut names = vec![run.target.clone(), run.target_of(task.id())];
        names.dedup();
        let tip = |name: String| {
            Some((self.repository.branch_tip(&name).ok()??, name)).map(|(tip, name)| (name, tip))
        };
        let targets: Vec<_> = names.into_iter().filter_map(tip).collect();
        // The final review may cite the work of any task.
        let tasks: Vec<&Task> = if task.id().is_final() { team.work().collect() } else { vec![task] };
        let submitted: Vec<_> = tasks.into_iter().filter_map(|task| task.submission.as_ref()).collect();
        let own = task.submission.as_ref().filter(|_| assignment.duty == Duty::Develop);
        let work = own.map(|work| (assignment.ship.clone(), work.commit.clone()));
        let proofs = task.submission.iter().flat_map(|work| &work.proofs);
        let attached =
            proofs.filter_map(|proof| Attachment::receipt(self.teams.roster.hub, &proof.receipt)).collect();
        let commits = submitted
            .iter()
            .map(|work| &work.commit)
            .chain(task.frozen_tests().map(|(tests, _)| &tests.commit))
            .chain(targets.iter().map(|(_, tip)| tip))
            .cloned()
            .collect();
        self.offer(commits)?;
        self.connection.send(&Down::Supply(Box::new(Supply { targets, work, attached })));
        Ok(())
    }

    /// Sends those of `commits` that the host may lack.
    fn offer(&mut self, mut commits: Vec<Commit>) -> Result<(), HostError> {
        commits.retain(|commit| !self.known.contains(commit) && self.repository.has(commit));
        if !commits.is_empty() {
            self.connection.send_file(self.repository.pack(&commits, &self.known)?, Down::Objects);
            for commit in commits {
                self.remember(commit);
            }
        }
        Ok(())
    }
}

/// Waits for the frame of which `pick` makes something, and passes over any other.
pub(super) fn await_frame<T>(
    connection: &mut Connection,
    patience: Duration,
    mut pick: impl FnMut(Up) -> Option<T>,
) -> Result<T, HostError> {
    let start = std::time::Instant::now();
    while let Some(left) = patience.checked_sub(start.elapsed()) {
        match connection.receive(left, patience)? {
            Some(Up::Failed(error)) => return Err(error),
            frame => {
                if let Some(found) = frame.and_then(&mut pick) {
                    return Ok(found);
                }
            }
        }
    }
    Err(HostError::Silent { after: patience })
}

fn opening(teams: Teams, team: &Team, host: &Host) -> Result<(Checkout, Opening), HostError> {
    let run = team.as_run().ok_or_else(|| WorkflowError::NoRepository(team.id().clone()))?;
    let project = run.project();
    let repository = project.open()?;
    let head = land::tip(&repository, &run.config.target)?;
    let layers = project.layers_at(teams.roster.hub, &repository, &head)?;
    let opening = Opening {
        address: Address::of(host, &repository)?,
        team: team.id().clone(),
        mux: run.config.mux,
        lineage: repository.lineage(head),
        settings: layers.for_another_machine(),
        standing: teams.roster.standing()?.iter().map(Unit::party).collect(),
        silence: Settings::from(&layers)
            .run_host_timeout
            .clamp(Duration::from_secs(10), Duration::from_secs(30)),
    };
    Ok((repository, opening))
}
