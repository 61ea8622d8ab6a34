//! Pages of an inbox, at a cost that follows the page and not the inbox.

use super::inbox::ids_in;
use super::{Catalog, Inbox, Label, Message, MessageId, State};
use crate::base::name::Word;
use crate::hub::HubError;
use crate::unit::UnitId;

/// What a message must have in order to be listed.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub from: Option<Sender>,
    pub thread: Option<Label>,
}

/// Whom `--from` means.
#[derive(Clone, Debug)]
pub struct Sender {
    pub id: Option<UnitId>,
    /// Set where no live unit has the name, so that it may be one that is yet to be spawned.
    pub handle: Option<String>,
}

impl Sender {
    fn sent(&self, message: &Message) -> bool {
        self.id.as_ref() == Some(&message.from.id)
            || self.handle.as_ref().is_some_and(|name| message.from.handle.matches(name))
    }
}

impl Filter {
    pub fn admits(&self, message: &Message) -> bool {
        self.from.as_ref().is_none_or(|from| from.sent(message))
            && self.thread.as_ref().is_none_or(|thread| *thread == message.thread)
    }
}

/// The newest messages that matched, oldest first.
#[derive(Default)]
pub struct Page {
    pub messages: Vec<(Message, State)>,
    /// Whether older ones matched too.
    pub more: bool,
}

impl Inbox<'_> {
    /// The newest `limit` messages that `filter` admits. A damaged file is named and passed over.
    pub fn page(&self, filter: &Filter, unread_only: bool, limit: usize) -> Result<Page, HubError> {
        let mut ids = match &filter.thread {
            Some(thread) => {
                let ids = Catalog::of(self.hub).thread_ids(thread)?;
                NewestFirst::among(ids.into_iter().map(|id| (id, State::Stored)).collect())
            }
            None if unread_only => NewestFirst::among(self.unread()?),
            None => NewestFirst { inbox: Some(self), ..NewestFirst::among(self.sorted_ids(State::ALL)?) },
        };
        let mut page = Page::default();
        while let Some((id, from)) = ids.next()? {
            let Some((message, state)) = self.load_or_warn(&id, from) else { continue };
            if filter.admits(&message) && !(unread_only && state == State::Acked) {
                if page.messages.len() == limit {
                    page.more = true;
                    break;
                }
                page.messages.push((message, state));
            }
        }
        page.messages.reverse();
        Ok(page)
    }
}

/// Ids from the newest down, opening a shard of the archive only when its turn may have come.
struct NewestFirst<'i> {
    /// Sorted, so the next is last.
    known: Vec<(MessageId, State)>,
    /// The inbox whose archive is to be included.
    inbox: Option<&'i Inbox<'i>>,
    /// The shards not yet opened, once the archive has been listed.
    shards: Option<Vec<MessageId>>,
    /// Every archived id from here up is already in `known`, or has been given out.
    opened_from: Option<MessageId>,
}

impl NewestFirst<'_> {
    fn among(known: Vec<(MessageId, State)>) -> Self {
        Self { known, inbox: None, shards: None, opened_from: None }
    }

    fn next(&mut self) -> Result<Option<(MessageId, State)>, HubError> {
        while let Some(archive) = self.inbox.map(Inbox::archive) {
            let safe = |(id, _): &(MessageId, State)| match &self.opened_from {
                Some(opened) => id >= opened,
                None => !archive.may_reach(id),
            };
            if self.known.last().is_some_and(safe) {
                break;
            }
            let mut shards = self.shards.take().map_or_else(|| archive.shards(), Ok)?;
            match shards.pop() {
                Some(shard) => {
                    let ids = ids_in(&archive.shard_dir(&shard))?;
                    self.known.extend(ids.into_iter().map(|id| (id, State::Acked)));
                    self.known.sort();
                    self.known.dedup_by(|a, b| a.0 == b.0);
                    self.opened_from = Some(shard);
                }
                None => self.inbox = None,
            }
            self.shards = Some(shards);
        }
        Ok(self.known.pop())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::outbox;
    use super::*;
    use crate::hub::Hub;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 4, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 0, ..ProptestConfig::default() })]

        /// Batches arrive acked in any order, as late acks and imports do, and some are deleted.
        #[test]
        fn a_page_is_the_newest_of_all_that_is_stored(
            order in Just((0..24).collect::<Vec<usize>>()).prop_shuffle(),
            in_order: bool,
            deleted in proptest::collection::vec(0..2400usize, 0..200),
        ) {
            let (_dir, hub) = Hub::scratch();
            let inbox = Inbox::of(&hub, &"b".parse().unwrap());
            let mut model = std::collections::BTreeSet::new();
            for (turn, batch) in order.into_iter().enumerate() {
                let start = 100 * if in_order && turn < 22 { turn + 2 } else if in_order { turn - 22 } else { batch };
                let state = |n: usize| if n.is_multiple_of(97) { State::Stored } else { State::Acked };
                let batch = (start..start + 100).map(|n| (Message::numbered(n, &["b"]), state(n))).collect::<Vec<_>>();
                model.extend(batch.iter().map(|(message, _)| message.id.clone()));
                outbox::import(&inbox, &batch).unwrap();
            }
            for n in deleted.into_iter().chain(2350..2390) {
                let id = Message::numbered(n, &[]).id;
                prop_assert_eq!(inbox.remove(&id).unwrap(), model.remove(&id));
            }
            for limit in [1, 50, 1100, usize::MAX] {
                let page = inbox.page(&Filter::default(), false, limit).unwrap();
                let listed: Vec<_> = page.messages.iter().map(|(message, _)| &message.id).collect();
                prop_assert_eq!(listed, model.iter().skip(model.len().saturating_sub(limit)).collect::<Vec<_>>());
                prop_assert_eq!(page.more, limit < model.len());
            }
            prop_assert!(inbox.ids(State::Acked).unwrap().len() < 128);
        }
    }
}
