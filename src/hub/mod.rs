//! The directory that holds all state, and the few safe ways to change it.
//!
//! [`Hub`] knows where the directory is and which format it has. The layers above decide what goes
//! in it, and write only through [`durable`] files, [`index`] entries and [`journal`]s, under a
//! [`lock`] where two writers could meet. `docs/hub.md` describes the layout and its crash states.

pub mod durable;
mod error;
pub mod files;
pub mod folder;
pub mod index;
pub mod journal;
pub mod lock;
pub mod outside;
pub mod parts;
pub mod queue;
pub mod settings;
pub mod watch;

use std::fmt::Display;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

pub use error::{HubError, IoContext};

/// The version of the layout that this release reads and writes.
pub const FORMAT: u32 = 1;

const DIRECTORIES: [&str; 11] =
    ["tmp", "locks", "index", "units", "mail", "outbox", "keys", "teams", "receipts", "decisions", "lessons"];

/// The folder in which all state is, and the warnings that this process has about it.
#[derive(Debug)]
pub struct Hub {
    root: PathBuf,
    warnings: Mutex<Vec<String>>,
}

impl Hub {
    /// Names the hub at the absolute path `root`, without touching it.
    pub fn at(root: PathBuf) -> Self {
        Self { root, warnings: Mutex::default() }
    }

    /// Its absolute path.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// A path inside it.
    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root.join(relative)
    }

    /// Whether the hub has been created. One that this release must not touch is an error.
    pub fn exists(&self) -> Result<bool, HubError> {
        let path = self.path("format");
        let Some(text) = fs::read_to_string(&path).if_present("read", &path)? else {
            if self.path("agents").is_dir() && self.path("config.json").is_file() {
                return Err(HubError::Cyberlegion { root: self.root.clone() });
            }
            return Ok(false);
        };
        match text.trim().parse() {
            Ok(FORMAT) => Ok(true),
            Ok(found) if found > FORMAT => Err(HubError::NewerFormat { root: self.root.clone(), found }),
            _ => Err(HubError::damaged(&path, "it does not hold a format number")),
        }
    }

    /// Creates the hub unless it exists. Racing creators all succeed.
    pub fn create(&self) -> Result<(), HubError> {
        if self.exists()? {
            return Ok(());
        }
        // Sweeping `tmp/` or closing the mode of somebody's own folder would do harm.
        let ours = |name: &str| {
            name.starts_with('.')
                || DIRECTORIES.contains(&name)
                || ["format", "config.yaml", "lost+found"].contains(&name)
        };
        let stranger = files::names(&self.root)?.into_iter().find(|name| !ours(name));
        if let (Some(stranger), false) = (stranger, self.exists()?) {
            return Err(HubError::Occupied { root: self.root.clone(), stranger });
        }
        durable::create_dirs(&self.root)?;
        self.make_private()?;
        for directory in DIRECTORIES {
            durable::create_dirs(&self.path(directory))?;
        }
        self.mark_indexes_current()?;
        let format = self.stage(format!("{FORMAT}\n").as_bytes())?;
        format.publish(&self.path("format")).map(drop)
    }

    /// False where the hub can only be read, as from a harness's sandbox.
    pub fn is_writable(&self) -> bool {
        rustix::fs::access(&self.root, rustix::fs::Access::WRITE_OK).is_ok()
    }

    /// Whether no other user can enter it.
    pub fn is_private(&self) -> Result<bool, HubError> {
        let mode = fs::metadata(&self.root).at("inspect", &self.root)?.permissions().mode();
        Ok(mode & 0o077 == 0)
    }

    /// Shuts other users out.
    pub fn make_private(&self) -> Result<(), HubError> {
        fs::set_permissions(&self.root, Permissions::from_mode(0o700)).at("protect", &self.root)
    }

    /// Notes something that the user should hear of, though the work goes on.
    pub fn warn(&self, warning: impl Display) {
        let mut warnings = self.warnings.lock().unwrap_or_else(PoisonError::into_inner);
        let warning = warning.to_string();
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    /// Turns a failure into a warning: this is how one bad file comes to cost one file.
    pub fn ok_or_warn<T>(&self, result: Result<T, impl Display>) -> Option<T> {
        result.map_err(|error| self.warn(error)).ok()
    }

    /// The warnings so far, each of which is given once.
    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.warnings.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

#[cfg(test)]
impl Hub {
    /// A new hub that lasts as long as the directory returned with it.
    pub fn scratch() -> (tempfile::TempDir, Self) {
        let dir = tempfile::tempdir().unwrap();
        let hub = Self::at(dir.path().join("hub"));
        hub.create().unwrap();
        (dir, hub)
    }
}
