//! Questions that one process leaves for another to answer: `<key>.json`, and then `<key>.answer` in its place.

use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Hub, HubError, files};
use crate::base::name::{is_plain, name, random};
use crate::base::time::{self, Time};

name!(
    /// What a question is known by wherever it goes. Those of one machine sort by time.
    Key, "key", "it is a time and a random suffix",
    |text| is_plain(text, 40)
);

/// A folder of questions of type `Q`, whose answers are of type `A`.
pub struct Queue<'h, Q, A> {
    hub: &'h Hub,
    dir: PathBuf,
    kinds: PhantomData<fn(Q) -> A>,
}

impl Key {
    /// One that no other question has, on any machine.
    pub fn unique() -> Self {
        Self(format!("{:014x}-{:016x}", Time::now().micros(), random()))
    }
}

impl<'h, Q: Serialize + DeserializeOwned, A: Serialize + DeserializeOwned> Queue<'h, Q, A> {
    /// The one in `dir`, which need not exist.
    pub fn at(hub: &'h Hub, dir: PathBuf) -> Self {
        Self { hub, dir, kinds: PhantomData }
    }

    /// Where its files arrive.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Once this returns, the question is on disk.
    pub fn ask(&self, key: &Key, question: &Q) -> Result<(), HubError> {
        self.hub.replace_json(&self.file(key, "json"), question)
    }

    /// The keys of those that have no answer, the oldest first.
    pub fn open(&self) -> Result<Vec<Key>, HubError> {
        let names = files::names(&self.dir)?;
        let mut keys: Vec<_> =
            names.iter().filter_map(|name| name.strip_suffix(".json")?.parse().ok()).collect();
        keys.sort();
        Ok(keys)
    }

    /// The question, unless it has been answered or taken back.
    pub fn question(&self, key: &Key) -> Result<Option<Q>, HubError> {
        files::read_json(&self.file(key, "json"))
    }

    /// It is not synced, as nobody is left waiting for it after a crash.
    pub fn answer(&self, key: &Key, answer: &A) -> Result<(), HubError> {
        self.hub.replace_json_unsynced(&self.file(key, "answer"), answer)?;
        self.withdraw(key)
    }

    /// Takes the answer, if that comes within `patience` and while anyone `is_listening`.
    pub fn await_answer(&self, key: &Key, patience: Duration, is_listening: impl Fn() -> bool) -> Option<A> {
        let file = self.file(key, "answer");
        time::poll(patience, || (file.exists() || !is_listening()).then_some(()));
        let answer = self.hub.ok_or_warn(files::read_json(&file))?;
        self.hub.ok_or_warn(files::remove(&file));
        answer
    }

    /// Takes a question back.
    pub fn withdraw(&self, key: &Key) -> Result<(), HubError> {
        files::remove(&self.file(key, "json")).map(drop)
    }

    fn file(&self, key: &Key, ending: &str) -> PathBuf {
        self.dir.join(format!("{key}.{ending}"))
    }
}
