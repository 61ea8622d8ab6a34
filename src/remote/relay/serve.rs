//! One connection, from the relay's side: taking each frame, and reporting what has changed.

use std::collections::HashSet;
use std::io::{Read, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::Scope;
use std::time::{Duration, Instant};

use super::site::{RelayEnv, Site};
use super::{calls, outgoing, ships};
use crate::base::host::HostError;
use crate::base::process::interrupt::Interrupt;
use crate::decision::Decisions;
use crate::decision::rules::Side;
use crate::hub::Hub;
use crate::hub::lock::{self, Lock};
use crate::hub::queue::Key;
use crate::hub::watch::Watch;
use crate::mail::{Inbox, Message, State, outbox};
use crate::remote::attachments::Incoming;
use crate::remote::protocol::{Call, Down, Opening, Reply, Supply, Up};
use crate::remote::transport::dial::Greeting;
use crate::remote::transport::pipe::{self, Heard, Outlet};
use crate::ship::doorbell;
use crate::team::store::home::{self, Home};
use crate::team::store::replica::Replica;
use crate::team::{Assignment, Task, Team, refs};
use crate::unit::{Party, UnitId};

/// How often to look at the ships though nothing has woken the relay.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// How long a relay waits to be told what it is for.
const OPENING: Duration = Duration::from_secs(120);

/// What wakes a relay.
enum Input {
    Heard(Heard),
    /// A file has arrived.
    Hint,
    Done {
        key: Key,
        ships: Vec<UnitId>,
        reply: Reply,
    },
}

struct Relay<'r> {
    site: &'r Site<'r>,
    outlet: &'r Outlet,
    inputs: Sender<Input>,
    replica: Replica<'r>,
    pack: Incoming,
    ships: ships::Watcher,
    outgoing: outgoing::Sent,
    /// The ships that a call is busy with.
    in_flight: HashSet<UnitId>,
    /// Held once it has been asked to report.
    serving: Option<Lock>,
    is_finished: bool,
}

/// Serves one dispatcher until that hangs up or falls silent.
pub fn serve(
    input: impl Read + Send + 'static,
    output: impl Write + Send + 'static,
    machine: RelayEnv,
) -> Result<(), HostError> {
    let (outlet, (sender, inputs)) = (Outlet::to(output), mpsc::channel());
    let heard = sender.clone();
    pipe::listen(input, move |each| heard.send(Input::Heard(each)).is_ok());
    outlet.send(&Greeting::ours(machine.is_transient));
    let converse = || {
        while let Ok(Input::Heard(Heard::Line(line))) = inputs.recv_timeout(OPENING) {
            match pipe::frame(&line)? {
                Some(Down::Examine(examination)) => outlet.send(&Up::Examined(machine.examine(&examination))),
                Some(Down::Open(opening)) => return relay(machine, *opening, &outlet, sender, &inputs),
                _ => {}
            }
        }
        Ok(())
    };
    let outcome = converse().inspect_err(|error| outlet.send(&Up::Failed(error.clone())));
    outlet.finish();
    outcome
}

fn relay(
    machine: RelayEnv,
    opening: Opening,
    outlet: &Outlet,
    sender: Sender<Input>,
    inputs: &Receiver<Input>,
) -> Result<(), HostError> {
    let hub = Hub::at(machine.hub_of(&opening));
    let site = &Site::open(&hub, machine, opening)?;
    let replica = Replica::open(site.teams, site.home.team.clone(), site.clone.clone());
    outlet.send(&Up::Opened { hub: site.home.hub, extent: replica.extent.clone(), tips: site.tips()? });
    let (watch, hints) = (Watch::arrivals(&[home::requests(&hub).dir().to_owned()]), sender.clone());
    std::thread::spawn(move || while !watch.wait(POLL_INTERVAL) || hints.send(Input::Hint).is_ok() {});
    let mut relay = Relay {
        site,
        outlet,
        inputs: sender,
        replica,
        pack: Incoming::default(),
        ships: ships::Watcher::default(),
        outgoing: outgoing::Sent::default(),
        in_flight: HashSet::new(),
        serving: None,
        is_finished: false,
    };
    let (running, has_ended) = mpsc::channel::<()>();
    let outcome = std::thread::scope(|threads| {
        threads.spawn(move || ships::send_worktree_status(site, outlet, &has_ended));
        let outcome = relay.keep_on(inputs, threads);
        drop((running, relay.serving.take()));
        outcome
    });
    if machine.is_transient {
        site.stop_all();
    }
    if relay.is_finished {
        site.remove_hub()?;
    }
    outcome
}

impl<'r> Relay<'r> {
    fn keep_on<'s>(&mut self, inputs: &Receiver<Input>, threads: &'s Scope<'s, 'r>) -> Result<(), HostError> {
        let (mut heard_at, mut looked_at) = (Instant::now(), Instant::now());
        loop {
            let input = inputs.recv_timeout(POLL_INTERVAL.saturating_sub(looked_at.elapsed()));
            // What becomes of the ships as their job is ended is no fault of theirs, and is not reported.
            if Interrupt::has_come() {
                return Ok(());
            }
            let mut reply = None;
            let is_due = match input {
                Ok(Input::Heard(Heard::End)) | Err(RecvTimeoutError::Disconnected) => return Ok(()),
                Ok(Input::Heard(Heard::Line(line))) => {
                    let is_due = pipe::frame(&line)?.map_or(Ok(false), |frame| self.take(frame, threads))?;
                    heard_at = Instant::now();
                    is_due
                }
                Ok(Input::Done { key, ships, reply: done }) => {
                    self.in_flight.retain(|ship| !ships.contains(ship));
                    if let Some(team) = &self.replica.team {
                        let assignments: Vec<_> = if self.is_finished {
                            team.assignments().collect()
                        } else {
                            ships.iter().filter_map(|ship| team.assignment_of(ship)).collect()
                        };
                        self.send_leftovers(team, assignments)?;
                    }
                    reply = Some(Up::Reply(key, done));
                    true
                }
                Err(RecvTimeoutError::Timeout) if heard_at.elapsed() > 2 * self.site.opening.silence => {
                    return Ok(());
                }
                Ok(Input::Hint) | Err(RecvTimeoutError::Timeout) => true,
            };
            if is_due || looked_at.elapsed() >= POLL_INTERVAL {
                self.report()?;
                looked_at = Instant::now();
            }
            // After the report, so that the dispatcher never sees a ship as it was before the call.
            for reply in reply.iter() {
                self.outlet.send(reply);
            }
        }
    }

    /// Returns whether there may be news of the ships.
    fn take<'s>(&mut self, frame: Down, threads: &'s Scope<'s, 'r>) -> Result<bool, HostError> {
        let (site, roster) = (self.site, self.site.teams.roster);
        match frame {
            Down::Lines { lines, now, afresh } => {
                self.replica.extend(lines, now, afresh)?;
                return Ok(self.replica.team.as_ref().is_some_and(|team| self.ships.is_behind(team)));
            }
            Down::Objects(piece) => self.pack.add(piece)?,
            Down::Serve(copied) => {
                self.pack.unpack(&site.repository()?, false)?;
                site.check_out()?;
                self.ships = ships::Watcher::new(site, copied);
                if let Some(team) = &self.replica.team {
                    site.close_finished(team);
                }
                self.serving = Some(roster.hub.lock(home::RELAYING, lock::BRIEF)?);
                self.report()?;
                if let Some(team) = &self.replica.team {
                    self.send_leftovers(team, team.assignments().collect())?;
                }
                self.outlet.send(&Up::Ready);
            }
            Down::Supply(supply) => self.take_supply(*supply)?,
            Down::Call(key, call) => self.begin(key, call, threads),
            Down::Answer(key, answer) => home::requests(roster.hub).answer(&key, &answer)?,
            Down::Mail(ship, message) => self.deliver(&ship, &message)?,
            Down::Received(id) => {
                if let Some(team) = &self.replica.team {
                    outgoing::confirm(site, team, &id)?;
                }
            }
            Down::Decision(mut decision) => {
                decision.scope.repository = decision.scope.repository.map(|_| site.clone.clone());
                Decisions::of(roster).merge(*decision, Side::Council)?;
            }
            Down::Standing(standing) => Home { standing, ..site.home.clone() }.save(roster.hub)?,
            Down::Examine(_) | Down::Open(_) => {}
        }
        Ok(false)
    }

    /// The ships are looked at first and told of last, so that a result always arrives before the exit that followed it.
    fn report(&mut self) -> Result<(), HostError> {
        let (Some(team), Some(_), false) = (&self.replica.team, &self.serving, self.is_finished) else {
            return Ok(());
        };
        let reports = self.ships.look(self.site, team, &self.in_flight)?;
        self.outgoing.send(self.site, team, self.outlet)?;
        if !reports.is_empty() {
            self.outlet.send(&Up::Ships { reports, now: crate::base::time::Time::now() });
        }
        for warning in self.site.teams.roster.hub.take_warnings() {
            self.outlet.send(&Up::Warning(warning));
        }
        Ok(())
    }

    fn send_leftovers(
        &self,
        team: &Team,
        mut assignments: Vec<(&Task, &Assignment)>,
    ) -> Result<(), HostError> {
        let open = self.site.ships();
        assignments.retain(|(_, assignment)| {
            self.serving.is_some() && open.iter().all(|unit| unit.id != assignment.ship.id)
        });
        outgoing::send_leftovers(self.site, team, assignments, self.outlet)
    }

    fn take_supply(&mut self, Supply { targets, work, attached }: Supply) -> Result<(), HostError> {
        let (site, repository) = (self.site, self.site.repository()?);
        self.pack.unpack(&repository, false)?;
        for (branch, tip) in targets {
            if repository.branch_tip(&branch)?.as_ref() != Some(&tip) {
                repository.pin(&format!("refs/heads/{branch}"), &tip)?;
            }
        }
        if let Some((ship, commit)) = work {
            let assignment = self.replica.team.as_ref().and_then(|team| team.assignment_of(&ship.id));
            let is_closed = site.teams.roster.get(&ship.id)?.is_some_and(|unit| unit.is_retired());
            if is_closed && assignment.is_some_and(|(_, assignment)| assignment.remote_history.has_moved) {
                site.set_branch_aside(&ship.handle)?;
            }
            repository.ensure_branch(&refs::ship_branch(&ship.handle), &commit)?;
        }
        for attachment in attached.iter() {
            attachment.store(site.teams, &site.home.team)?;
        }
        Ok(())
    }

    /// It is not synced, as home sends it again for as long as it is unread.
    fn deliver(&self, ship: &UnitId, message: &Message) -> Result<(), HostError> {
        let roster = self.site.teams.roster;
        let inbox = Inbox::of(roster.hub, ship);
        match inbox.load(&message.id, State::Stored) {
            Ok(Some(_)) => return Ok(()),
            Ok(None) => {}
            Err(_) => drop(inbox.remove(&message.id)?),
        }
        outbox::copy_to(roster.hub, message, [ship])?;
        let is_on_duty = self.replica.team.as_ref().is_some_and(|team| !team.has_dismissed(ship));
        if let Some(unit) = roster.get(ship)?.filter(|unit| is_on_duty && !unit.has_provably_ended()) {
            // The rules bound how much of its own mail a team can cause.
            doorbell::ring(
                roster,
                &unit,
                &if message.kind.is_some() && message.team.is_some() {
                    Party::council()
                } else {
                    message.from.clone()
                },
            );
        }
        Ok(())
    }
}

impl<'r> Relay<'r> {
    /// Does `call` on a thread of its own.
    fn begin<'s>(&mut self, key: Key, call: Call, threads: &'s Scope<'s, 'r>) {
        let ships = match &call {
            Call::Launch(launching) => vec![launching.ship.clone()],
            Call::Close(ship) => vec![ship.clone()],
            Call::Stop(ships) => ships.clone(),
            Call::Read { .. } | Call::Diff { .. } | Call::Finish => Vec::new(),
        };
        if let Call::Launch(launching) = &call {
            self.ships.expect(&launching.ship);
        }
        self.is_finished |= matches!(call, Call::Finish)
            && self.replica.team.as_ref().is_some_and(|team| team.ended.is_some());
        self.in_flight.extend(ships.iter().cloned());
        // The team goes on changing meanwhile.
        let team = self.replica.team.clone();
        let site = self.site;
        let inputs = self.inputs.clone();
        threads.spawn(move || {
            inputs.send(Input::Done { key, ships, reply: calls::answer(site, team.as_ref(), call) }).is_ok()
        });
    }
}
