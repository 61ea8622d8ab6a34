//! Merging another hub into this one. What is here already is kept, so a merge can be repeated.

mod cyberlegion;
mod legion;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use crate::base::time::Time;
use crate::hub::{Hub, HubError, IoContext};
use crate::mail::{Inbox, Message, MessageId, State, outbox};
use crate::team::store::Teams;
use crate::unit::{Roster, Unit, UnitError, UnitId};
use crate::workflow::recovery;

/// Messages share their syncs in batches of this many.
const BATCH: usize = 1000;

/// Why a hub could not be merged.
#[derive(Debug, thiserror::Error)]
pub enum MigrateError {
    #[error("{} is neither a legion hub nor a cyberlegion one", .0.display())]
    NotASource(PathBuf),
    #[error("{} cannot be merged into itself", .0.display())]
    SameHub(PathBuf),
    #[error(transparent)]
    Unit(#[from] UnitError),
    #[error(transparent)]
    Hub(#[from] HubError),
}

/// What was new to the target.
#[derive(Default)]
pub struct Merged {
    pub agents: usize,
    pub messages: usize,
    pub briefs: usize,
    /// Files that could not be read. Each is named in a warning, and stays in the source.
    pub skipped: usize,
}

/// A unit in the source, and the files that go with it under their names here.
struct SourceUnit {
    unit: Unit,
    last_seen: Time,
    files: Vec<(String, PathBuf)>,
}

/// An inbox's owner and its messages, oldest first.
type Contents = (UnitId, Vec<(MessageId, State)>);

trait Source {
    fn units(&self) -> Result<Vec<Result<SourceUnit, HubError>>, HubError>;
    fn inboxes(&self) -> Result<Vec<Contents>, HubError>;
    fn load(
        &self,
        owner: &UnitId,
        id: &MessageId,
        state: State,
    ) -> Result<Option<(Message, State)>, HubError>;
}

/// Merges the hub at `from` into `target`, telling `progress` how many messages of how many are done.
pub fn migrate(from: &Path, target: &Hub, progress: impl Fn(usize, usize)) -> Result<Merged, MigrateError> {
    if from.canonicalize().is_ok_and(|from| target.root().canonicalize().is_ok_and(|to| to == from)) {
        return Err(MigrateError::SameHub(from.to_owned()));
    }
    let hub = Hub::at(from.to_owned());
    let source: Box<dyn Source> = match hub.exists() {
        Ok(true) => Box::new(legion::Legion::open(hub)?),
        Ok(false) | Err(HubError::Cyberlegion { .. }) if from.join("agents").is_dir() => {
            Box::new(cyberlegion::Cyberlegion::open(from, target))
        }
        Ok(false) => return Err(MigrateError::NotASource(from.to_owned())),
        Err(error) => return Err(error.into()),
    };
    let (units, inboxes) = (source.units()?, source.inboxes()?);
    recovery::open(target)?;
    target.create()?;

    let mut merged = Merged::default();
    for arrival in units {
        match target.ok_or_warn(arrival) {
            Some(arrival) => merge_unit(Roster::of(target), arrival, &mut merged)?,
            None => merged.skipped += 1,
        }
    }
    for name in ["receipts", "teams", "decisions"] {
        merged.skipped += copy_missing(&from.join(name), target, name)?;
    }
    let total = inboxes.iter().map(|(_, ids)| ids.len()).sum();
    let mut done = 0;
    for (owner, ids) in &inboxes {
        let inbox = Inbox::of(target, owner);
        for ids in ids.chunks(BATCH) {
            let loaded =
                ids.iter().filter_map(|(id, state)| target.ok_or_warn(source.load(owner, id, *state))?);
            let batch: Vec<_> = loaded.collect();
            merged.skipped += ids.len() - batch.len();
            merged.messages += outbox::import(&inbox, &batch)?;
            done += ids.len();
            progress(done, total);
        }
    }
    Teams::of(Roster::of(target)).reindex()?;
    Ok(merged)
}

/// Copies the files under `from` that the target's directory `name` lacks. Returns how many it had to leave.
fn copy_missing(from: &Path, target: &Hub, name: &str) -> Result<usize, HubError> {
    if !from.exists() {
        return Ok(0);
    }
    let twin = |path: &Path| target.path(name).join(path.strip_prefix(from).unwrap_or(path));
    let (mut walk, mut skipped) = (walkdir::WalkDir::new(from).into_iter(), 0);
    while let Some(entry) = walk.next() {
        match target.ok_or_warn(entry) {
            None => skipped += 1,
            Some(dir) if is_another_team(dir.path(), &twin(dir.path())) => {
                target.warn(format!("{} is left out, as another team here has its id", dir.path().display()));
                skipped += 1;
                walk.skip_current_dir();
            }
            Some(file) if file.file_type().is_file() && !twin(file.path()).exists() => target
                .replace_verbatim(&twin(file.path()), &std::fs::read(file.path()).at("read", file.path())?)?,
            Some(_) => {}
        }
    }
    Ok(skipped)
}

/// Whether both directories hold a journal, and the two do not begin alike.
fn is_another_team(dir: &Path, twin: &Path) -> bool {
    let first = |dir: &Path| BufReader::new(File::open(dir.join("journal.jsonl")).ok()?).lines().next()?.ok();
    first(dir).zip(first(twin)).is_some_and(|(theirs, ours)| theirs != ours)
}

fn merge_unit(roster: Roster, arrival: SourceUnit, merged: &mut Merged) -> Result<(), MigrateError> {
    let SourceUnit { mut unit, last_seen, files } = arrival;
    for (name, from) in files {
        let to = roster.file(&unit.id, &name);
        if let (false, Some(bytes)) = (to.exists(), std::fs::read(&from).if_present("read", &from)?) {
            roster.hub.replace_verbatim(&to, &bytes)?;
            merged.briefs += usize::from(name == "brief.md" && !bytes.is_empty());
        }
    }
    let editor = roster.edit()?;
    if editor.get(&unit.id)?.is_some() {
        return Ok(());
    }
    if unit.exited_at().is_none() && editor.require_free(&unit.handle, &unit.id).is_err() {
        let handle = editor.free_handle(&unit.handle, &unit.id, |_| true)?;
        roster.hub.warn(format!("the handle {} is taken here, so {} is now {handle}", unit.handle, unit.id));
        unit.handle = handle;
    }
    Inbox::of(roster.hub, &unit.id).create()?;
    editor.save(&unit)?;
    roster.touch(&unit.id, last_seen);
    merged.agents += 1;
    Ok(())
}
