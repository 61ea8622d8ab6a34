//! The thread that stays connected to one host, and dials it again when it has to.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::sync::mpsc::Sender;
use std::time::Duration;

use super::calls;
use super::session::Session;
use crate::base::host::{Host, HostError, Reach};
use crate::base::sync::lock;
use crate::base::time;
use crate::decision::{DecisionId, Decisions, State};
use crate::dispatch::News;
use crate::dispatch::machine::ShipState;
use crate::hub::lock::{self, Lock};
use crate::hub::queue::Key;
use crate::hub::watch::{self, Changes};
use crate::mail::{Inbox, MessageId};
use crate::remote::attachments::Incoming;
use crate::remote::protocol::{Call, Down, Reply, Up};
use crate::remote::transport::dial::Waker;
use crate::team::store::Teams;
use crate::team::{TeamId, assignment};
use crate::unit::{Remote, Unit, UnitId};

/// How often to look for what is to be sent, though nobody has said that there is any.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// How long `ssh` may take to reach a relay. Another command may be waiting in a queue, and has no limit.
const LOGIN: Duration = Duration::from_secs(60);

/// One host, as its thread and the dispatcher both see it.
pub(super) struct Link {
    pub host: Host,
    pub shared: Mutex<Shared>,
}

#[derive(Default)]
pub(super) struct Shared {
    /// Present while it is connected, and has heard all that was waiting there.
    pub waker: Option<Waker>,
    /// Why the last attempt ended. There is none while one waits in a queue.
    pub trouble: Option<HostError>,
    /// For how long it has been disconnected, while this machine was awake.
    pub silent: Duration,
    pub is_transient: bool,
    /// The ships that are there, each with the turn that its state is of.
    pub ships: HashMap<UnitId, (u32, ShipState)>,
    /// What the dispatcher has asked, and has yet to be sent.
    pub calls: Vec<(Call, Sender<Reply>)>,
    pub must_quit: bool,
}

/// What every link of one dispatcher works with.
#[derive(Clone, Copy)]
pub(super) struct Duties<'h> {
    pub teams: Teams<'h>,
    pub team: &'h TeamId,
    pub backoff: Duration,
    pub tell: &'h (dyn Fn(News) + Sync),
}

/// What lasts as long as one connection.
struct Exchange<'l, 'h> {
    link: &'l Link,
    duties: Duties<'h>,
    session: Session<'h>,
    pack: Incoming,
    /// The calls that have been sent, each with whom to tell; with nobody, it came through [`calls::queue`].
    awaited: HashMap<Key, Option<Sender<Reply>>>,
    mailed: HashSet<(UnitId, MessageId)>,
    decided: HashMap<DecisionId, State>,
    decisions: Changes,
    standing: Changes,
    in_touch: Option<Lock>,
}

impl Link {
    pub fn to(host: Host) -> Self {
        Self { host, shared: Mutex::default() }
    }

    /// Returns when it is told to quit.
    pub fn keep(&self, duties: Duties) {
        let mut failures = 0;
        while let Err(error) = self.connect(duties) {
            let mut shared = lock(&self.shared);
            let was_in_touch = shared.waker.take().is_some();
            shared.calls.clear();
            shared.ships.clear();
            if shared.must_quit {
                return;
            }
            // A host that answers and then always fails is as good as gone.
            if was_in_touch && matches!(error, HostError::Unreachable { .. } | HostError::Silent { .. }) {
                (shared.silent, failures) = (Duration::ZERO, 0);
            }
            shared.trouble = Some(error.clone());
            drop(shared);
            if failures == 0 {
                (duties.tell)(News::Host(&self.host.name, Some(&error)));
            }
            duties.wake();
            failures += 1;
            let pause =
                assignment::delay(duties.backoff, failures).clamp(Duration::from_millis(200), LONGEST_PAUSE);
            if time::poll(pause, || lock(&self.shared).must_quit.then_some(())).is_some() {
                return;
            }
        }
    }

    fn connect(&self, duties: Duties) -> Result<(), HostError> {
        let goes_on = |waited: Duration| {
            let mut shared = lock(&self.shared);
            if waited > LOGIN && matches!(self.host.reach, Reach::Via(_)) {
                shared.trouble = None;
            }
            !shared.must_quit && (waited <= LOGIN || matches!(self.host.reach, Reach::Via(_)))
        };
        let mut session = Session::open(duties.teams, duties.team, &self.host, goes_on)?;
        lock(&self.shared).is_transient = session.greeting.transient;
        session.serve()?;
        let mut exchange = Exchange {
            link: self,
            duties,
            session,
            pack: Incoming::default(),
            awaited: HashMap::new(),
            mailed: HashSet::new(),
            decided: HashMap::new(),
            decisions: Changes::default(),
            standing: Changes::default(),
            in_touch: None,
        };
        while !lock(&self.shared).must_quit {
            match exchange.session.receive(POLL_INTERVAL)? {
                Some(frame) => exchange.take(frame)?,
                None if exchange.in_touch.is_some() => exchange.send_what_is_due()?,
                None => {}
            }
        }
        Ok(())
    }
}

impl Duties<'_> {
    fn wake(self) {
        let _ = watch::wake(self.teams.wake_file(self.team));
    }
}

impl Exchange<'_, '_> {
    fn take(&mut self, frame: Up) -> Result<(), HostError> {
        let (hub, name) = (self.duties.teams.roster.hub, &self.link.host.name);
        self.session.send_lines()?;
        match frame {
            Up::Ready => {
                self.in_touch =
                    Some(hub.lock(&Remote::lock_name(self.duties.team.as_str(), name), lock::BRIEF)?);
                let mut shared = lock(&self.link.shared);
                shared.waker = Some(self.session.connection.waker());
                let is_back = shared.trouble.take().is_some();
                drop(shared);
                if is_back {
                    (self.duties.tell)(News::Host(name, None));
                }
                self.duties.wake();
            }
            Up::Objects(piece) => self.pack.add(piece)?,
            Up::Request { key, request, attached, now } => {
                let answer = self.session.take_request(&key, *request, &mut self.pack, attached, now)?;
                self.session.send_lines()?;
                self.session.connection.send(&Down::Answer(key, answer));
                self.duties.wake();
            }
            Up::Leftovers { ship, branch, rescued } => {
                self.session.take_leftovers(&ship, &mut self.pack, branch, rescued)?
            }
            Up::Mail(message) => {
                self.session.take_mail(&message)?;
                self.session.connection.send(&Down::Received(message.id));
            }
            Up::Decision(decision) => self.session.take_decision(*decision)?,
            Up::Ships { reports, now } => {
                for mut report in reports {
                    let is_here =
                        self.session.take_report(&mut report, now)? && report.seen.state != ShipState::Gone;
                    let ships = &mut lock(&self.link.shared).ships;
                    if is_here {
                        ships.insert(report.ship, (report.seen.turn, report.seen.state))
                    } else {
                        ships.remove(&report.ship)
                    };
                }
                self.duties.wake();
            }
            Up::WorktreeStatus { ship, worktree_status, log } => {
                self.session.take_worktree_status(&ship, &worktree_status, &log)?
            }
            Up::Reply(key, reply) => match self.awaited.remove(&key) {
                Some(Some(asker)) => drop(asker.send(reply)),
                Some(None) => calls::queue(self.duties.teams, self.duties.team, name).answer(&key, &reply)?,
                None => {}
            },
            Up::Warning(warning) => hub.warn(format!("on {name}: {warning}")),
            Up::Examined(_) | Up::Opened { .. } | Up::Failed(_) => {}
        }
        Ok(())
    }

    fn send_what_is_due(&mut self) -> Result<(), HostError> {
        let Duties { teams, team, .. } = self.duties;
        let mut shared = lock(&self.link.shared);
        let own = std::mem::take(&mut shared.calls);
        let mut ships: Vec<_> = shared.ships.keys().cloned().collect();
        drop(shared);
        self.session.send_lines()?;
        // A ship finds its mail there when it starts.
        ships.extend(own.iter().filter_map(|(call, _)| {
            if let Call::Launch(turn) = call { Some(turn.ship.clone()) } else { None }
        }));
        self.send_mail(ships)?;
        if self.standing.any_in(&teams.roster.hub.set("standing").path("")) {
            self.session
                .connection
                .send(&Down::Standing(teams.roster.standing()?.iter().map(Unit::party).collect()));
        }
        for (call, asker) in own {
            let key = Key::unique();
            self.awaited.insert(key.clone(), Some(asker));
            self.session.place(key, call)?;
        }
        let queue = calls::queue(teams, team, &self.link.host.name);
        for key in queue.open()?.into_iter().filter(|key| !self.awaited.contains_key(key)).collect::<Vec<_>>()
        {
            self.awaited.insert(key.clone(), None);
            // The hub can be written from inside a sandbox, so nothing in it may start a command.
            match teams.roster.hub.ok_or_warn(queue.question(&key)).flatten() {
                Some(call @ (Call::Stop(_) | Call::Read { .. } | Call::Diff { .. })) => {
                    self.session.place(key, call)?
                }
                _ => queue.withdraw(&key)?,
            }
        }
        Ok(())
    }

    /// A letter is listed before the decisions are and sent after them, so it never tells of one that is not there.
    fn send_mail(&mut self, ships: Vec<UnitId>) -> Result<(), HostError> {
        let (roster, mut letters) = (self.duties.teams.roster, Vec::new());
        for ship in ships {
            let inbox = Inbox::of(roster.hub, &ship);
            let unsent =
                inbox.unread()?.into_iter().filter(|(id, _)| self.mailed.insert((ship.clone(), id.clone())));
            let unsent = unsent.filter_map(|(id, state)| inbox.load_or_warn(&id, state));
            letters.extend(unsent.map(|(message, _)| Down::Mail(ship.clone(), Box::new(message))));
        }
        if self.decisions.any_in(&roster.hub.path("decisions")) {
            for decision in Decisions::of(roster).all()? {
                let is_there =
                    self.session.team().placed_on(&self.link.host.name, &decision.holder.id).is_some();
                if is_there
                    && self.decided.insert(decision.id.clone(), decision.state) != Some(decision.state)
                {
                    self.session.connection.send(&Down::Decision(Box::new(decision)));
                }
            }
        }
        for letter in letters.iter() {
            self.session.connection.send(letter);
        }
        Ok(())
    }
}
