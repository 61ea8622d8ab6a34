//! A scratch world for each test, and the means to run commands in it.

mod harness;
mod run;
mod tmux;
mod tools;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

pub use harness::{fixture, payload};
pub use run::{Cmd, Ran};
use serde_json::Value;
use tempfile::TempDir;
pub use tools::{say_missing, tool};

pub const LEGION: &str = env!("CARGO_BIN_EXE_legion");

/// A home directory with a repository called `shop`, a hub to come, and multiplexer sockets of its own.
pub struct World {
    _dir: TempDir,
    pub home: PathBuf,
    pub repo: PathBuf,
    pub hub: PathBuf,
}

impl World {
    pub fn new() -> Self {
        Self::with_repository("shop", "")
    }

    pub fn with_repository(name: &str, init_flags: &str) -> Self {
        // A socket's path must be short, and the default temporary directory may not be.
        Self::under("/tmp", name, init_flags)
    }

    pub fn under(parent: &str, name: &str, init_flags: &str) -> Self {
        let dir = TempDir::with_prefix_in("lg", parent).unwrap();
        let home = dir.path().canonicalize().unwrap();
        let world = Self { _dir: dir, repo: home.join(name), hub: home.join("hub"), home };
        let identity = "[user]\nname = Test\nemail = test@example.com\n[protocol \"file\"]\nallow = always\n";
        write(&world.home.join(".gitconfig"), identity);
        write(&world.repo.join("readme"), "shop\n");
        world.sh(&format!("git init -q -b main {init_flags} && git add . && git commit -qm start"));
        world
    }

    /// A command line, split as a shell would, to run in the repository with a clean environment.
    pub fn cmd(&self, line: &str) -> Cmd {
        let words = shlex::split(line).unwrap();
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir(&self.repo).env_clear();
        command.env("PATH", self.path()).env("HOME", &self.home).env("TMUX_TMPDIR", &self.home);
        command.env("LEGION_ROOT", &self.hub).env("GIT_CONFIG_NOSYSTEM", "1").env("SHELL", "/bin/sh");
        command.env("LEGION_CLOCK", self.home.join("clock"));
        command.env("ZELLIJ_SOCKET_DIR", self.home.join("zellij"));
        command.env("LANG", "C.UTF-8").env("TERM", "xterm-256color");
        Cmd(command)
    }

    /// Puts the clock of all our programs this far ahead. To a dispatcher that is running, the machine has slept.
    pub fn skip_minutes(&self, minutes: u64) {
        self.sh(&format!("echo {} >$HOME/clock.new; mv $HOME/clock.new $HOME/clock", 60 * minutes));
    }

    /// Stand-ins, then our programs, then the machine's.
    pub fn path(&self) -> String {
        let ours = Path::new(LEGION).parent().unwrap().display();
        format!("{}/bin:{ours}:{}", self.home.display(), std::env::var("PATH").unwrap())
    }

    /// A `PATH` that has our programs and the named ones, and no others.
    pub fn path_with_only(&self, programs: &[&str]) -> String {
        let dir = self.home.join("only");
        fs::create_dir_all(&dir).unwrap();
        for program in programs {
            std::os::unix::fs::symlink(which::which(program).unwrap(), dir.join(program)).unwrap();
        }
        format!("{}:{}", dir.display(), Path::new(LEGION).parent().unwrap().display())
    }

    /// Runs a shell script that must succeed, and returns its output.
    pub fn sh(&self, script: &str) -> String {
        self.cmd("sh -ec").arg(script).ok().stdout.trim_end().to_owned()
    }

    /// Puts a shell script first on the `PATH`. If it is for a harness, the questions that a run first asks
    /// of that go to the stand-in `NAME.probe`, or else unanswered.
    pub fn stand_in(&self, name: &str, script: &str) {
        // Written by a child, so that no other test's fork holds it open when it is run.
        let path = self.home.join("bin").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let probed =
            r#"case "$*" in 'auth status' | --version | *' app-server') exec "$0.probe" "$@" ;; esac"#;
        let head = if ["claude", "codex", "gemini"].contains(&name) { probed } else { "" };
        self.cmd("tee").arg(&path).stdin(format!("#!/bin/sh\n{head}\n{script}\n")).ok();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Registers script units whose ids are their handles.
    pub fn register(&self, handles: &[&str]) {
        for handle in handles {
            self.cmd(&format!("legion unit register --handle {handle}")).by(handle).ok();
        }
    }

    /// Sends mail, and returns its id.
    pub fn send(&self, from: &str, to: &str, body: &str) -> String {
        text(&self.cmd(&format!("legion send --to {to} --body")).arg(body).by(from).json()["id"])
    }

    /// The bodies in a unit's inbox, oldest first.
    pub fn bodies(&self, unit: &str, flags: &str) -> Vec<String> {
        column(&self.cmd(&format!("legion inbox {flags}")).by(unit).json(), "body")
    }

    /// The command that spawns `script` as `handle`, in tmux unless more flags say otherwise.
    pub fn spawning(&self, handle: &str, script: &str) -> Cmd {
        self.cmd(&format!("legion spawn --harness shell --handle {handle} --command")).arg(script)
    }

    /// Spawns a headless unit, and returns its record.
    pub fn spawn(&self, handle: &str, script: &str) -> Value {
        self.spawning(handle, script).args("--mux headless").json()["agent"].clone()
    }

    pub fn worktree(&self, handle: &str) -> PathBuf {
        PathBuf::from(format!("{}.worktrees/{handle}", self.repo.display()))
    }

    pub fn status(&self, unit: &str) -> String {
        text(&self.cmd(&format!("legion unit show {unit}")).json()["status"])
    }

    pub fn await_status(&self, unit: &str, status: &str) {
        until(&format!("{unit} to be {status}"), || self.status(unit) == status);
    }

    /// Waits until a unit has printed `wanted`, and returns all that it has.
    pub fn await_output(&self, unit: &str, wanted: &str) -> String {
        let read = || self.cmd(&format!("legion unit read {unit} --lines 0")).run().stdout;
        until(&format!("{unit} to print {wanted}"), || read().contains(wanted));
        read()
    }

    /// Every file of the hub but its locks, indexes and signs of life.
    pub fn stored_files(&self) -> Vec<PathBuf> {
        let entries = walkdir::WalkDir::new(&self.hub).sort_by_file_name().into_iter().flatten();
        let files = entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path());
        let transient =
            |path: &Path| ["locks", "index"].iter().any(|dir| path.starts_with(self.hub.join(dir)));
        files.filter(|path| !transient(path) && !path.ends_with("seen")).collect()
    }
}

impl Drop for World {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(self.home.join("bin"));
        let listed = self.cmd("legion who --format json").run().stdout;
        let units: Vec<Value> = serde_json::from_str(&listed).unwrap_or_default();
        for unit in units.iter().filter(|unit| !unit["spawnedBy"].is_null()) {
            self.cmd("legion unit close --keep-worktree").arg(text(&unit["id"])).run();
        }
        self.kill_tmux_servers();
    }
}

/// Waits for a condition, generously.
#[track_caller]
pub fn until(what: &str, holds: impl FnMut() -> bool) {
    within(Duration::from_secs(60), what, holds);
}

/// The same, for what is known to take longer.
#[track_caller]
pub fn within(patience: Duration, what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < patience, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(15));
    }
}

/// Runs `work` on `count` threads at once.
pub fn race<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    std::thread::scope(|scope| {
        let work = &work;
        let threads: Vec<_> = (0..count).map(|n| scope.spawn(move || work(n))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

#[track_caller]
pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text")).to_owned()
}

/// One text field of each object in a list.
#[track_caller]
pub fn column(list: &Value, key: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| text(&item[key])).collect()
}
