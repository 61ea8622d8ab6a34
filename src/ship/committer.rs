//! The name under which a run's ship commits, by which its commits are known wherever they turn up.

use std::sync::{Arc, OnceLock};

use crate::git::{self, Checkout};
use crate::unit::Handle;

/// The person on whose behalf ships commit. Git is asked until it knows one, and clones share the answer.
#[derive(Clone, Default)]
pub struct Committer(Arc<OnceLock<Person>>);

struct Person {
    name: String,
    address: String,
    signs_by_name: bool,
}

impl Committer {
    /// The name under which `ship` commits in `checkout`.
    pub(super) fn name(&self, checkout: &Checkout, ship: &Handle) -> Option<String> {
        Some(git::committer_for(&self.person(checkout)?.name, ship.as_str()))
    }

    /// The setting that has a ship sign as the person, where git would look for a key under the ship's name.
    pub(super) fn signing_key(&self, checkout: &Checkout) -> Option<(String, String)> {
        let Person { name, address, signs_by_name } = self.person(checkout)?;
        signs_by_name.then(|| ("user.signingkey".to_owned(), format!("{name} <{address}>")))
    }

    fn person(&self, checkout: &Checkout) -> Option<&Person> {
        self.0.get().or_else(|| {
            let (name, address) = checkout.committer()?;
            Some(self.0.get_or_init(|| Person { name, address, signs_by_name: checkout.signs_by_name() }))
        })
    }
}
