//! What leads a check's test runners to us: stand-ins on the `PATH`, and files that Python and Node load as they start.
//!
//! A command may reset any one variable, so each runner is reached in two ways. The files stay at one path for as long as
//! our program does, since build tools rebuild when the `PATH` changes.
//!
//! ```text
//! runners/<hash>/stand-ins/<program>/<program> -> our program
//!                python/, node/
//! ```

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::runners;
use crate::base::name::digest;
use crate::base::process::keeper::own_program;
use crate::hub::Hub;

/// Each program has a folder of its own in this one, so that its stand-in can take just itself off the `PATH`.
const STAND_INS: &str = "stand-ins";

const STARTERS: [(&str, &str); 3] = [
    ("python/legion_watcher.py", include_str!("hooks/legion_watcher.py")),
    ("python/sitecustomize.py", include_str!("hooks/sitecustomize.py")),
    ("node/preload.cjs", include_str!("hooks/preload.cjs")),
];

/// Found once, since a program that has been replaced by an upgrade can no longer find its own path.
pub(super) static PROGRAM: LazyLock<PathBuf> = LazyLock::new(own_program);

/// The folder that holds them.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Hooks(PathBuf);

impl Hooks {
    /// Writes them, unless they are there.
    pub fn provide(hub: &Hub) -> io::Result<Self> {
        static NAME: LazyLock<String> = LazyLock::new(|| {
            let programs: Vec<_> = runners::programs().collect();
            digest(format!("{:?} {programs:?} {:?}", *PROGRAM, files().collect::<Vec<_>>()))[..12].to_owned()
        });
        let root = hub.path("runners").join(&*NAME);
        if root.to_str().is_none_or(|root| root.contains([':', '"', '\\'])) {
            return Err(io::Error::other("the hub's path cannot be put on the PATH"));
        }
        if !root.exists() {
            fs::create_dir_all(hub.path("runners"))?;
            let staged = tempfile::tempdir_in(hub.path("runners"))?;
            Self(staged.path().to_owned()).write()?;
            // Another process may have got there first.
            fs::rename(staged.path(), &root).or_else(|error| root.exists().then_some(()).ok_or(error))?;
        }
        Ok(Self(root))
    }

    fn write(&self) -> io::Result<()> {
        for (name, text) in files() {
            let path = self.file(name);
            crate::hub::files::with_parent(&path, || fs::write(&path, text))?;
            fs::File::open(&path)?.sync_all()?;
        }
        for program in runners::programs() {
            fs::create_dir_all(self.stand_in(program))?;
            symlink(&*PROGRAM, self.stand_in(program).join(program))?;
        }
        Ok(())
    }

    /// One of the files.
    pub fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    fn stand_in(&self, program: &str) -> PathBuf {
        self.0.join(STAND_INS).join(program)
    }

    /// `path` with a stand-in before it for each program that it has. A script must not find one that is not installed.
    pub fn on_path(&self, path: &OsString) -> OsString {
        let is_installed =
            |program: &&str| std::env::split_paths(path).any(|folder| folder.join(program).is_file());
        let own = runners::programs().filter(is_installed).map(|program| self.stand_in(program));
        std::env::join_paths(own.chain(std::env::split_paths(path))).unwrap_or_else(|_| path.clone())
    }

    /// The variables by which Python and Node load our files, each with what it needs and what separates its parts.
    fn loaders(&self) -> [(&'static str, String, &'static str); 2] {
        [
            ("PYTHONPATH", self.file("python").display().to_string(), ":"),
            ("NODE_OPTIONS", format!("--require \"{}\"", self.file("node/preload.cjs").display()), " "),
        ]
    }

    /// Those variables with our part in them, given what they hold now.
    pub fn loading(&self, current: impl Fn(&str) -> Option<String>) -> [(&'static str, String); 2] {
        self.loaders().map(|(name, own, separator)| match current(name) {
            Some(value) if value.contains(&own) => (name, value),
            Some(value) => (name, format!("{own}{separator}{value}")),
            None => (name, own),
        })
    }

    /// Those variables without our part. One that is `None` had nothing else.
    pub fn not_loading(
        &self,
        current: impl Fn(&str) -> Option<String>,
    ) -> [(&'static str, Option<String>); 2] {
        self.loaders().map(|(name, own, separator)| {
            let rest =
                current(name).map(|value| value.replace(&format!("{own}{separator}"), "").replace(&own, ""));
            (name, rest.filter(|rest| !rest.is_empty()))
        })
    }
}

/// Whether `folder` holds the stand-in for `program`, or with none for any.
pub(super) fn is_stand_in(folder: &Path, program: Option<&str>) -> bool {
    folder.parent().is_some_and(|parent| parent.ends_with(STAND_INS))
        && program.is_none_or(|program| folder.ends_with(program))
}

fn files() -> impl Iterator<Item = (&'static str, &'static str)> {
    STARTERS.into_iter().chain(runners::ALL.iter().flat_map(|runner| runner.files).copied())
}
