//! Waiting for mail to arrive.

use std::collections::{HashSet, VecDeque};
use std::time::{Duration, Instant};

use super::listing::Filter;
use super::{Inbox, Message, MessageId, State, outbox};
use crate::base::name::Word;
use crate::hub::HubError;
use crate::hub::watch::Watch;

/// The messages of one inbox that a filter admits, each given out once. Nothing is consumed.
pub struct Arrivals<'i> {
    inbox: &'i Inbox<'i>,
    filter: Filter,
    states: &'static [State],
    seen: HashSet<MessageId>,
    queue: VecDeque<(MessageId, State)>,
    watch: Option<Watch>,
    /// A watch that has been released, and is best closed late.
    spent: Option<Watch>,
}

impl<'i> Arrivals<'i> {
    /// Unread mail, starting with what is there already.
    pub fn unread(inbox: &'i Inbox<'i>, filter: Filter) -> Self {
        let states = &[State::Stored, State::Shown];
        Self { inbox, filter, states, seen: HashSet::new(), queue: VecDeque::new(), watch: None, spent: None }
    }

    /// Mail that arrives from now on, even if another reader acks it first.
    pub fn from_now(inbox: &'i Inbox<'i>, filter: Filter) -> Result<Self, HubError> {
        let mut arrivals = Self { states: State::ALL, ..Self::unread(inbox, filter) };
        arrivals.scan()?;
        arrivals.queue.clear();
        Ok(arrivals)
    }

    /// The next message, or `None` once `patience` has run out.
    pub fn next(&mut self, patience: Duration) -> Result<Option<Message>, HubError> {
        let start = Instant::now();
        loop {
            self.scan()?;
            while let Some((id, from)) = self.queue.pop_front() {
                let Some((message, state)) = self.inbox.load_or_warn(&id, from) else { continue };
                if self.states.contains(&state) && self.filter.admits(&message) {
                    return Ok(Some(message));
                }
            }
            let Some(left) = patience.checked_sub(start.elapsed()) else { return Ok(None) };
            match &self.watch {
                Some(watch) if watch.is_whole() => _ = watch.wait(left),
                // The next scan covers the gap between the last one and the watch.
                _ => self.watch = Some(Watch::arrivals(&[self.inbox.dir_of(State::Stored)])),
            }
        }
    }

    /// Stops watching until [`Arrivals::next`] is called again, which makes exiting quicker.
    pub fn rest(&mut self) {
        self.spent = self.watch.take();
        if let Some(watch) = &mut self.spent {
            watch.release(&self.inbox.dir_of(State::Stored));
        }
    }

    fn scan(&mut self) -> Result<(), HubError> {
        outbox::recover(self.inbox.hub)?;
        let present = self.inbox.sorted_ids(self.states)?;
        self.queue.extend(present.iter().filter(|(id, _)| !self.seen.contains(id)).cloned());
        self.seen = present.into_iter().map(|(id, _)| id).collect();
        Ok(())
    }
}
