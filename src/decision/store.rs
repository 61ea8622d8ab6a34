//! Where decisions are kept: `decisions/<id>.json`, each replaced whole under one lock.
//!
//! The record is written first and is the truth. The [`letter`](super::letter) that follows tells of it, and
//! `index/untold/<id>` marks one that a crash may have kept from being sent.

use std::path::PathBuf;
use std::time::Duration;

use super::rules::{self, Refusal};
use super::{Decision, DecisionId, Privilege, Scope, State, Words, letter, prompts};
use crate::base::text::clip;
use crate::git::Checkout;
use crate::hub::lock::{self, Lock};
use crate::hub::{HubError, files};
use crate::mail::{Label, Message, outbox};
use crate::ship::{doorbell, notify};
use crate::unit::caller::Caller;
use crate::unit::{Party, Roster, UnitError};

/// What can go wrong with reading or changing a decision.
#[derive(Debug, thiserror::Error)]
pub enum DecisionError {
    #[error("there is no decision {}", clip(.0, 80))]
    Unknown(String),
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Unit(#[from] UnitError),
    #[error(transparent)]
    Hub(#[from] HubError),
}

/// The hub's decisions.
#[derive(Clone, Copy)]
pub struct Decisions<'h> {
    roster: Roster<'h>,
    rings: bool,
}

impl<'h> Decisions<'h> {
    /// The decisions of the hub that `roster` is in.
    pub fn of(roster: Roster<'h>) -> Self {
        Self { roster, rings: true }
    }

    /// For a caller that has no time to wait for a doorbell.
    pub fn quietly(self) -> Self {
        Self { rings: false, ..self }
    }

    /// The oldest first.
    pub fn all(&self) -> Result<Vec<Decision>, HubError> {
        let (hub, dir) = (self.roster.hub, self.roster.hub.path("decisions"));
        let read = |name: &String| hub.ok_or_warn(files::read_json(&dir.join(name)))?;
        let mut all: Vec<Decision> = files::names(&dir)?.iter().filter_map(read).collect();
        all.sort_by(|a, b| (a.at, &a.id).cmp(&(b.at, &b.id)));
        Ok(all)
    }

    /// The requests that wait for the Council.
    pub fn open(&self) -> Result<Vec<Decision>, HubError> {
        // A tool call cannot go on once its agent has gone, and one that was killed took nothing back.
        let has_ended = |holder: &Party| {
            self.roster.get(&holder.id).is_ok_and(|unit| unit.is_none_or(|unit| unit.has_provably_ended()))
        };
        let is_moot =
            |request: &Decision| request.scope.action == Privilege::Tool && has_ended(&request.holder);
        Ok(self.all()?.into_iter().filter(|each| each.state == State::Requested && !is_moot(each)).collect())
    }

    /// The decision whose id somebody typed as `name`.
    pub fn require(&self, name: &str) -> Result<Decision, DecisionError> {
        let found = DecisionId::typed(name).map(|id| files::read_json(&self.file(&id))).transpose()?;
        found.flatten().ok_or_else(|| DecisionError::Unknown(name.to_owned()))
    }

    /// Files `request`, unless it has been filed before or its like is still open.
    pub fn request(&self, request: Decision) -> Result<Decision, HubError> {
        let held = self.lock()?;
        let repeats = |each: &Decision| {
            each.id == request.id
                || (each.state, &each.holder.id, &each.scope)
                    == (State::Requested, &request.holder.id, &request.scope)
        };
        if let Some(earlier) = self.all()?.into_iter().find(repeats) {
            return Ok(earlier);
        }
        let thread = request.thread.clone().or_else(|| self.thread(&request));
        let request = Decision { thread, branch: merged_branch(&request.scope), ..request };
        self.save_and_tell(&request, held)?;
        notify::asked(self.roster, &request.holder, &request.notice());
        Ok(request)
    }

    /// Checks that `caller` may speak for the Council with `quote`.
    pub fn words(
        &self,
        caller: &Caller,
        scope: &Scope,
        quote: &str,
        place: &str,
    ) -> Result<Words, DecisionError> {
        let recorded_by = caller.require_party()?;
        let prompt = match caller {
            Caller::Council => None,
            _ if caller.is_spawned() => return Err(Refusal::Spawned.into()),
            _ => Some(
                rules::source(&prompts::of(self.roster, &recorded_by.id), &self.all()?, quote, scope)?
                    .clone(),
            ),
        };
        Ok(Words { prompt, ..Words::new(quote, place, recorded_by) })
    }

    /// Grants `scope`: to `holder`, else to whoever has asked for it, else to the caller.
    pub fn record(
        &self,
        caller: &Caller,
        scope: Scope,
        (quote, place): (&str, &str),
        holder: Option<Party>,
        thread: Option<Label>,
    ) -> Result<Decision, DecisionError> {
        let held = self.lock()?;
        let words = self.words(caller, &scope, quote, place)?;
        let answers = |request: &Decision| {
            scope.covers(&request.scope)
                && holder.as_ref().is_none_or(|holder| holder.id == request.holder.id)
        };
        let by = words.recorded_by.clone();
        let request = self.open()?.into_iter().find(answers);
        let mut decision =
            request.unwrap_or_else(|| Decision::new(scope, holder.unwrap_or_else(|| by.clone())));
        decision.thread = thread.or(decision.thread.take()).or_else(|| self.thread(&decision));
        if !by.id.is_council() && by.id != decision.holder.id {
            decision.relayed_by.push(by);
        }
        self.conclude(decision, State::Granted, words, held)
    }

    /// Gives the Council's answer to a request that is open.
    pub fn answer(&self, id: &DecisionId, state: State, words: Words) -> Result<Decision, DecisionError> {
        let held = self.lock()?;
        let request = self.require(id.as_str())?;
        rules::expect(&request, State::Requested)?;
        self.conclude(request, state, words, held)
    }

    /// Ends a request that was settled elsewhere, if there is one and it is still open.
    pub fn close(&self, id: &DecisionId, state: State, words: Option<Words>) -> Result<(), HubError> {
        let held = self.lock()?;
        let open =
            files::read_json::<Decision>(&self.file(id))?.filter(|request| request.state == State::Requested);
        open.map_or(Ok(()), |request| self.save(&Decision { state, words, ..request }, &held))
    }

    /// Takes in what the copy of a decision on another machine has come to, as far as [`rules::merged`] allows.
    pub fn merge(&self, theirs: Decision, from: rules::Side) -> Result<(), HubError> {
        let held = self.lock()?;
        match rules::merged(files::read_json(&self.file(&theirs.id))?, theirs, from) {
            // The letter with an answer is sent where the Council gave that.
            Some(decision) if decision.state == State::Requested && from == rules::Side::Holder => {
                self.save_and_tell(&decision, held)
            }
            Some(decision) => self.save(&decision, &held),
            None => Ok(()),
        }
    }

    /// Marks answers as taken up, so that they serve once.
    pub fn take_up(&self, answered: &[Decision]) -> Result<(), HubError> {
        let held = self.lock()?;
        for each in answered.iter() {
            self.save(&Decision { state: State::Used, ..each.clone() }, &held)?;
        }
        Ok(())
    }

    /// Removes those that are `spent` for good. Returns how many there were.
    pub fn remove(&self, spent: impl Fn(&Decision) -> bool) -> Result<usize, HubError> {
        let gone: Vec<_> = self.all()?.into_iter().filter(spent).collect();
        for decision in &gone {
            let _held = self.lock()?;
            files::remove(&self.file(&decision.id))?;
        }
        Ok(gone.len())
    }

    /// Passes a decision to another holder, for the same scope or a narrower one.
    pub fn relay(
        &self,
        id: &DecisionId,
        by: &Party,
        to: Party,
        scope: Option<Scope>,
    ) -> Result<Decision, DecisionError> {
        let held = self.lock()?;
        let relayed = rules::relay(&self.require(id.as_str())?, by, to, scope)?;
        self.save_and_tell(&relayed, held)?;
        Ok(relayed)
    }

    /// The decision with which `holder` may do `wanted`.
    pub fn check(&self, holder: &Party, wanted: &Scope) -> Result<Decision, DecisionError> {
        Ok(rules::covering(&self.all()?, holder, wanted)
            .cloned()
            .ok_or_else(|| uncovered(wanted, Vec::new()))?)
    }

    /// Spends what covers each of `wanted`, or nothing. Of racing uses, one wins.
    pub fn spend(
        &self,
        holder: &Party,
        wanted: &[Scope],
        call: Option<&str>,
    ) -> Result<Vec<Decision>, DecisionError> {
        let held = self.lock()?;
        let mut all = self.all()?;
        for again in all.iter_mut().filter(|each| call.is_some() && each.call.as_deref() == call) {
            again.state = State::Granted;
        }
        let spend = |scope| {
            let found = rules::covering(&all, holder, scope).ok_or_else(|| uncovered(scope, Vec::new()))?;
            Ok(Decision { state: State::Used, call: call.map(str::to_owned), ..found.clone() })
        };
        let spent = wanted.iter().map(spend).collect::<Result<Vec<_>, Refusal>>()?;
        for each in spent.iter() {
            self.save(each, &held)?;
        }
        Ok(spent)
    }

    /// Refuses unless all of `wanted` is covered, first asking the Council for what is not, so that
    /// the work does not stall in silence. `doing` is the evidence.
    pub fn demand(&self, holder: &Party, wanted: &[Scope], doing: &str) -> Result<(), DecisionError> {
        let all = self.all()?;
        let missing: Vec<&Scope> =
            wanted.iter().filter(|scope| rules::covering(&all, holder, scope).is_none()).collect();
        let ask = |scope: &&Scope| {
            let request = Decision::new((*scope).clone(), holder.clone());
            let filed = self.request(Decision {
                evidence: Some(doing[..doing.floor_char_boundary(8000)].to_owned()),
                ..request
            });
            self.roster.hub.ok_or_warn(filed).map(|request| request.id)
        };
        missing
            .first()
            .map_or(Ok(()), |first| Err(uncovered(first, missing.iter().filter_map(ask).collect()).into()))
    }

    /// Lets the Council by, and anyone else at the price of a decision.
    pub fn authorize(&self, caller: &Caller, wanted: Scope, doing: &str) -> Result<(), DecisionError> {
        match caller {
            Caller::Council => Ok(()),
            Caller::Stranger(_) => Err(uncovered(&wanted, Vec::new()).into()),
            Caller::Unit(unit) => {
                let wanted = [wanted];
                self.demand(&unit.party(), &wanted, doing)?;
                self.spend(&unit.party(), &wanted, None).map(drop)
            }
        }
    }

    fn conclude(
        &self,
        decision: Decision,
        state: State,
        words: Words,
        held: Lock,
    ) -> Result<Decision, DecisionError> {
        let decision = Decision { state, words: Some(words), ..decision };
        self.save_and_tell(&decision, held)?;
        Ok(decision)
    }

    /// Sends the letters of processes that died.
    pub fn recover(&self) -> Result<(), HubError> {
        let hub = self.roster.hub;
        for id in hub.set("untold").members::<DecisionId>()? {
            if let Some(_held) = hub.try_lock("decisions", Duration::ZERO)? {
                self.tell(&id)?;
            }
        }
        Ok(())
    }

    fn save_and_tell(&self, decision: &Decision, held: Lock) -> Result<(), HubError> {
        self.roster.hub.set("untold").add(decision.id.as_str())?;
        self.save(decision, &held)?;
        let told = self.roster.hub.ok_or_warn(self.tell(&decision.id)).flatten();
        drop(held);
        for letter in
            told.iter().filter(|letter| self.rings && letter.to.iter().all(|to| to.id != letter.from.id))
        {
            let readers = letter.to.iter().filter_map(|to| self.roster.get(&to.id).ok()?);
            for unit in readers.filter(|unit| !unit.has_provably_ended()) {
                let _ = doorbell::ring(self.roster, &unit, &letter.from);
            }
        }
        Ok(())
    }

    /// Stores the letter for the decision as it stands, unless that has been. The caller holds the lock.
    fn tell(&self, id: &DecisionId) -> Result<Option<Message>, HubError> {
        let letter = files::read_json(&self.file(id))?.as_ref().and_then(letter::of);
        letter.as_ref().map(|letter| outbox::store(self.roster.hub, letter)).transpose()?;
        self.roster.hub.set("untold").remove(id.as_str())?;
        Ok(letter)
    }

    /// The thread of the holder's work, or else one of the decision's own.
    fn thread(&self, decision: &Decision) -> Option<Label> {
        let brief = self.roster.get(&decision.holder.id).ok().flatten().and_then(|unit| unit.spawned?.thread);
        Label::like(brief.as_deref().unwrap_or(decision.id.as_str()))
    }

    fn lock(&self) -> Result<Lock, HubError> {
        self.roster.hub.create()?;
        self.roster.hub.lock("decisions", lock::BRIEF)
    }

    fn save(&self, decision: &Decision, _held: &Lock) -> Result<(), HubError> {
        self.roster.hub.replace_json(&self.file(&decision.id), decision)
    }

    fn file(&self, id: &DecisionId) -> PathBuf {
        self.roster.hub.path("decisions").join(format!("{id}.json"))
    }
}

/// The branch that a merge would take its commit from: one that is at it, or else one that holds it.
fn merged_branch(scope: &Scope) -> Option<String> {
    let repository = scope.repository.as_deref().filter(|_| scope.action == Privilege::Merge)?;
    let (repository, commit) =
        (Checkout::open_repository(repository)?, scope.revision.as_ref()?.parse().ok()?);
    let branches = repository.refs_under("refs/heads/").ok()?;
    let holders = branches.iter().filter_map(|(name, tip)| {
        let name = name.strip_prefix("refs/heads/")?;
        (name != scope.target && repository.is_ancestor(&commit, tip)).then_some((*tip != commit, name))
    });
    holders.min().map(|(_, name)| name.to_owned())
}

fn uncovered(scope: &Scope, requests: Vec<DecisionId>) -> Refusal {
    Refusal::NotCovered { scope: Box::new(scope.clone()), requests }
}
