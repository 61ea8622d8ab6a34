//! The name under which a run's ship commits, by which its commits are known wherever they turn up.

use std::sync::{Arc, OnceLock};

use crate::git::{self, Checkout};
use crate::unit::{Handle, variables};

/// The person on whose behalf ships commit. Git is asked until it knows one, and clones share the answer.
#[derive(Clone, Default)]
pub struct Committer(Arc<OnceLock<Person>>);

struct Person {
    name: String,
    address: String,
    signs_by_name: bool,
}

impl Committer {
    /// The variables that have `ship` commit in `checkout` under its own name, and sign as the person.
    pub(super) fn variables(&self, checkout: &Checkout, ship: &Handle) -> Vec<(&'static str, String)> {
        let Some(Person { name, address, signs_by_name }) = self.person(checkout) else { return Vec::new() };
        let mut added = vec![(variables::COMMITTER, git::committer_for(name, ship.as_str()))];
        if *signs_by_name {
            let key = format!("user.signingkey={name} <{address}>").replace('\'', r"'\''");
            added.push((variables::GIT_SETTINGS, format!("'{key}'")));
        }
        added
    }

    fn person(&self, checkout: &Checkout) -> Option<&Person> {
        self.0.get().or_else(|| {
            let (name, address) = checkout.committer()?;
            Some(self.0.get_or_init(|| Person { name, address, signs_by_name: checkout.signs_by_name() }))
        })
    }
}
