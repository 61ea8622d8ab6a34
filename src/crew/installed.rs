//! Putting a bundle's files in a project and taking them out again.
//!
//! `.agents/crew/<name>.json` lists what was installed, with a hash of each. It is written before the
//! files and removed after them, so whichever command was interrupted can be run again.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::bundle::{Bundle, CLAUDE_SKILLS, Piece, SKILLS};
use super::{CrewError, Name};
use crate::base::name::{digest, words};
use crate::harness::agent;
use crate::hub::{IoContext, durable, files, outside};

const RECORDS: &str = ".agents/crew";

words! {
    /// What became of one file.
    Fate { Installed = "installed", Present = "already present", Removed = "removed", Kept = "kept, as it is yours" }
}

/// A project, by its real path.
pub struct InstalledCrew(PathBuf);

#[derive(Default, Serialize, Deserialize)]
pub struct InstallRecord {
    /// `None` for one that was made here.
    pub marketplace: Option<String>,
    files: BTreeMap<PathBuf, String>,
}

impl InstalledCrew {
    /// The crew of the project in that folder.
    pub fn of(project: &Path) -> Result<Self, CrewError> {
        Ok(Self(project.canonicalize().at("open", project)?))
    }

    /// The crews that are installed, in order.
    pub fn names(&self) -> Result<Vec<Name>, CrewError> {
        let mut names: Vec<Name> = files::names(&self.0.join(RECORDS))?
            .iter()
            .filter_map(|file| file.strip_suffix(".json")?.parse().ok())
            .collect();
        names.sort();
        Ok(names)
    }

    /// What was recorded when `name` was installed.
    pub fn record(&self, name: &Name) -> Result<Option<InstallRecord>, CrewError> {
        Ok(files::read_json(&self.0.join(record_file(name)))?)
    }

    /// Installs `bundle`, or brings it up to date. Nothing is written if anything is in its way.
    pub fn install(
        &self,
        mut bundle: Bundle,
        marketplace: Option<&str>,
    ) -> Result<Vec<(PathBuf, Fate)>, CrewError> {
        // Some projects have made one folder of the two.
        if self.0.join(CLAUDE_SKILLS).is_symlink()
            && self.real(Path::new(CLAUDE_SKILLS)) == self.real(Path::new(SKILLS))
        {
            bundle.pieces.retain(|path, _| !path.starts_with(CLAUDE_SKILLS));
        }
        let old = self.record(&bundle.name)?.unwrap_or_default().files;
        self.require_ours(&record_file(&bundle.name))?;
        let was_cut_short = old.keys().any(|path| self.mark(path).is_none());
        for path in bundle.pieces.keys().chain(old.keys()) {
            self.require_ours(path)?;
            let is_done = was_cut_short && bundle.pieces.get(path).map(mark) == self.mark(path);
            let is_new = if marketplace.is_none() { !is_done } else { !old.contains_key(path) };
            if is_new && bundle.pieces.contains_key(path) && self.mark(path).is_some() {
                return Err(CrewError::InTheWay(path.clone()));
            }
        }
        // What the user writes is theirs from the start, so only its links are listed.
        let listed = bundle
            .pieces
            .iter()
            .filter(|(_, piece)| marketplace.is_some() || matches!(piece, Piece::Link(_)));
        let new: BTreeMap<_, _> = listed.map(|(path, piece)| (path.clone(), mark(piece))).collect();
        let save = |files| {
            let record = InstallRecord { marketplace: marketplace.map(str::to_owned), files };
            outside::write_through(&self.0.join(record_file(&bundle.name)), &durable::to_json(&record)?)
        };
        save(new.clone().into_iter().chain(old.clone()).collect())?;
        let mut fates = self.remove(old.iter().filter(|(path, _)| !bundle.pieces.contains_key(*path)))?;
        for (path, piece) in &bundle.pieces {
            let fate = match self.mark(path) {
                Some(found) if found == mark(piece) => Fate::Present,
                Some(found) if Some(&found) != old.get(path) => Fate::Kept,
                _ => self.put(path, piece).map(|()| Fate::Installed)?,
            };
            if fate != Fate::Kept && bundle.scripts.contains(path) {
                let full = self.0.join(path);
                std::fs::set_permissions(&full, PermissionsExt::from_mode(0o755)).at("write", &full)?;
            }
            fates.push((path.clone(), fate));
        }
        save(new)?;
        Ok(fates)
    }

    /// Removes what was installed for `name` and has not been changed since.
    pub fn discharge(&self, name: &Name) -> Result<Vec<(PathBuf, Fate)>, CrewError> {
        let record = self.record(name)?.ok_or_else(|| CrewError::NotRecruited(name.clone()))?;
        for path in record.files.keys().chain([&record_file(name)]) {
            self.require_ours(path)?;
        }
        let mut fates = self.remove(record.files.iter())?;
        let own = Path::new(SKILLS).join(name.as_str());
        if record.marketplace.is_none() && self.0.join(&own).exists() {
            fates.push((own, Fate::Kept));
        }
        self.delete(&record_file(name))?;
        Ok(fates)
    }

    fn remove<'f>(
        &self,
        listed: impl Iterator<Item = (&'f PathBuf, &'f String)>,
    ) -> Result<Vec<(PathBuf, Fate)>, CrewError> {
        let mut fates = Vec::new();
        for (path, installed) in listed {
            match self.mark(path) {
                Some(found) if found == *installed => {
                    fates.push((path.clone(), self.delete(path).map(|()| Fate::Removed)?))
                }
                Some(_) => fates.push((path.clone(), Fate::Kept)),
                None => {}
            }
        }
        Ok(fates)
    }

    /// Removes a file, and the folders that it leaves empty.
    fn delete(&self, path: &Path) -> Result<(), CrewError> {
        files::remove(&self.0.join(path))?;
        let mut above = path.ancestors().skip(1).filter(|dir| !dir.as_os_str().is_empty());
        above.all(|dir| std::fs::remove_dir(self.0.join(dir)).is_ok());
        Ok(())
    }

    fn put(&self, path: &Path, piece: &Piece) -> Result<(), CrewError> {
        let full = self.0.join(path);
        files::remove(&full)?;
        match piece {
            Piece::File(bytes) => Ok(outside::write_through(&full, bytes)?),
            Piece::Link(target) => {
                full.parent().map(durable::create_dirs).transpose()?;
                Ok(std::os::unix::fs::symlink(target, &full).at("write", &full)?)
            }
        }
    }

    /// The list is a file of the repository's, so what it names is checked like anything else.
    fn require_ours(&self, path: &Path) -> Result<(), CrewError> {
        let usual =
            [SKILLS, CLAUDE_SKILLS, agent::DIRECTORY, RECORDS].iter().any(|dir| path.starts_with(dir));
        let plain = path.components().all(|part| matches!(part, Component::Normal(_)));
        let inside = path.parent().is_some_and(|dir| self.real(dir).starts_with(&self.0));
        if usual && plain && inside { Ok(()) } else { Err(CrewError::Outside(path.to_owned())) }
    }

    fn real(&self, dir: &Path) -> PathBuf {
        files::resolved(&self.0.join(dir))
    }

    /// What is at `path` now.
    fn mark(&self, path: &Path) -> Option<String> {
        let full = self.0.join(path);
        full.symlink_metadata().ok()?;
        let piece = full.read_link().map(Piece::Link).or_else(|_| std::fs::read(&full).map(Piece::File));
        Some(piece.map(|piece| mark(&piece)).unwrap_or_default())
    }
}

/// Git may give a file other line endings on another machine, which is no edit.
fn mark(piece: &Piece) -> String {
    match piece {
        Piece::File(bytes) => digest(bytes.iter().copied().filter(|byte| *byte != b'\r').collect::<Vec<_>>()),
        Piece::Link(target) => format!("-> {}", target.display()),
    }
}

fn record_file(name: &Name) -> PathBuf {
    Path::new(RECORDS).join(format!("{name}.json"))
}
