//! Processes, named so that a reused pid is never mistaken for the original.

pub mod exec;
pub mod family;
pub mod handover;
pub mod interrupt;
pub mod keeper;
#[cfg(any(test, not(target_os = "linux")))]
mod portable;
#[cfg(target_os = "linux")]
mod procfs;
pub mod reaper;

use chrono::NaiveDateTime;
#[cfg(not(target_os = "linux"))]
use portable as system;
#[cfg(target_os = "linux")]
use procfs as system;
use rustix::io::Errno;
use rustix::process::{Pid, Signal};
use serde::{Deserialize, Serialize};

use super::this_machine;

/// How a process's start is written where it is a time of day, and not a count of ticks since the boot.
const START_FORMAT: &str = "%a %b %-d %T %Y";

/// What a probe found. Only `Dead` permits deleting, reclaiming or replacing anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Liveness {
    Dead,
    Unknown,
    Alive,
}

/// One process, for all time.
#[derive(Clone, Debug, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Process {
    pub pid: i32,
    started: String,
    host: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    machine: Option<String>,
    boot: Option<String>,
    pid_space: Option<String>,
}

/// A machine may be renamed while a process runs.
impl PartialEq for Process {
    fn eq(&self, other: &Self) -> bool {
        (self.pid, &self.started, &self.boot, &self.pid_space)
            == (other.pid, &other.started, &other.boot, &other.pid_space)
    }
}

/// A process's place among the others, at the moment when they were listed.
pub struct Listed {
    pub process: Process,
    pub parent: i32,
    pub group: i32,
    pub is_mux_server: bool,
    pub is_git: bool,
}

/// What the system says of a pid at this moment.
#[derive(Debug, PartialEq)]
struct Stat {
    name: String,
    zombie: bool,
    parent: i32,
    group: i32,
    /// Its group has the terminal.
    in_front: bool,
    started: String,
}

impl Process {
    /// The process that has `pid` now, if it can be seen.
    pub fn of(pid: i32) -> Option<Self> {
        Some(Listed::of(pid)?.process)
    }

    /// The process whose [`mark`](Self::mark) this is, if it is still there.
    pub fn with_mark(mark: &str) -> Option<Self> {
        Self::of(mark.split('-').next()?.parse().ok()?).filter(|found| found.mark() == mark)
    }

    /// This program's own process, if it can be seen.
    pub fn current() -> Option<Self> {
        Self::of(rustix::process::getpid().as_raw_pid())
    }

    /// The parent of this program, then its parent, and so on.
    ///
    /// A multiplexer's server is the last. It may have been adopted by the ship that started it, but its panes
    /// belong to whoever opened them.
    pub fn ancestors() -> impl Iterator<Item = Self> {
        let first = rustix::process::getppid().and_then(|parent| Listed::of(parent.as_raw_pid()));
        let parent = |child: &Listed| if child.is_mux_server { None } else { Listed::of(child.parent) };
        std::iter::successors(first, parent).map(|listed| listed.process)
    }

    /// The value that a variable had when its program started, if that can still be read.
    pub fn variable(&self, name: &str) -> Option<String> {
        let value = |entry: &String| Some(entry.strip_prefix(name)?.strip_prefix('=')?.to_owned());
        system::environment(self.pid).iter().find_map(value)
    }

    /// Its program and arguments, as far as they can be read.
    pub fn command_line(&self) -> Vec<String> {
        system::command_line(self.pid)
    }

    /// Names this process as the head of a [family](super::process::family), in one word.
    pub fn mark(&self) -> String {
        self.key().replace(' ', "-")
    }

    /// Names this process among those of one machine.
    pub fn key(&self) -> String {
        format!("{} {}", self.pid, self.started)
    }

    /// Whether it ran on this machine, since the last boot, where its pid means the same to us.
    pub fn is_local(&self) -> bool {
        self.is_on_this_machine()
            && self.is_of_this_boot() == Some(true)
            && self.pid_space.as_deref() == this_machine::pid_space()
    }

    /// Whether it is known to have run on this machine, by whatever name that went then.
    pub fn has_this_machines_id(&self) -> bool {
        self.machine.is_some() && self.machine.as_deref() == this_machine::id()
    }

    fn is_on_this_machine(&self) -> bool {
        self.host == this_machine::name() || self.has_this_machines_id()
    }

    /// Where a start is a time of day, it names a process by itself. A sandbox there may hide the boot.
    fn is_of_this_boot(&self) -> Option<bool> {
        if !cfg!(target_os = "linux") {
            return Some(true);
        }
        let (then, now) = (self.boot.as_deref(), this_machine::boot());
        (then.is_some() == now.is_some()).then_some(then == now)
    }

    /// Whether it is known to have started before `other` did, on the same machine.
    pub fn is_older_than(&self, other: &Self) -> bool {
        let tick = |process: &Self| {
            let date = || NaiveDateTime::parse_from_str(&process.started, START_FORMAT).ok();
            process.started.parse().ok().or_else(|| Some(date()?.and_utc().timestamp()))
        };
        tick(self).zip(tick(other)).is_some_and(|(own, other): (i64, i64)| own < other)
    }

    /// Sends `signal`, but only if this very process is provably alive.
    pub fn signal(&self, signal: Signal) {
        if let (Liveness::Alive, Some(pid)) = (self.probe(), pid(self.pid)) {
            // It may have ended just now, or be another user's. A later probe tells which.
            let _ = rustix::process::kill_process(pid, signal);
        }
    }

    /// Whether it is still running. A zombie is not.
    pub fn probe(&self) -> Liveness {
        match self.is_of_this_boot().filter(|_| self.is_on_this_machine()) {
            None => return Liveness::Unknown,
            Some(false) => return Liveness::Dead,
            Some(true) => {}
        }
        if self.pid_space.as_deref() != this_machine::pid_space() {
            return Liveness::Unknown;
        }
        match system::stat(self.pid) {
            Some(now) if now.started == self.started && !now.zombie => Liveness::Alive,
            Some(_) => Liveness::Dead,
            // The listing may be hidden from us, so absence needs the kernel's own word.
            None => match pid(self.pid).map(rustix::process::test_kill_process) {
                Some(Err(Errno::SRCH)) => Liveness::Dead,
                _ => Liveness::Unknown,
            },
        }
    }

    /// Whether keys typed into this process's terminal would go to its own process group.
    pub fn has_terminal(&self) -> bool {
        self.live_stat().is_some_and(|now| now.in_front)
    }

    fn live_stat(&self) -> Option<Stat> {
        (self.probe() == Liveness::Alive).then(|| system::stat(self.pid))?
    }
}

impl Listed {
    fn of(pid: i32) -> Option<Self> {
        system::stat(pid).map(|stat| Self::new(pid, stat))
    }

    fn new(pid: i32, stat: Stat) -> Self {
        let Stat { name, started, parent, group, .. } = stat;
        let [machine, boot, pid_space] =
            [this_machine::id(), this_machine::boot(), this_machine::pid_space()]
                .map(|known| known.map(str::to_owned));
        // Only on Linux does tmux's server rename itself. Elsewhere, a client is the parent of no pane.
        let is_mux_server =
            name == "zellij" || name == if cfg!(target_os = "linux") { "tmux: server" } else { "tmux" };
        let process = Process { pid, started, host: this_machine::name(), machine, boot, pid_space };
        Self { process, parent, group, is_mux_server, is_git: name == "git" }
    }
}

/// Every process that can be seen.
pub fn list() -> Vec<Listed> {
    system::all().into_iter().map(|(pid, stat)| Listed::new(pid, stat)).collect()
}

/// Whether `program` is the name of a shell.
pub fn is_shell(program: &str) -> bool {
    ["sh", "bash", "dash", "zsh", "fish", "ksh", "csh", "tcsh", "nu"]
        .contains(&program.trim_start_matches('-'))
}

/// Pids 0 and 1 mean "my group" and "everyone" to `kill`, so a damaged record must not yield them.
fn pid(raw: i32) -> Option<Pid> {
    (raw > 1).then(|| Pid::from_raw(raw))?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reused_pid_and_an_earlier_boot_are_dead() {
        let me = Process::current().unwrap();
        assert_eq!(me.probe(), Liveness::Alive);
        assert_eq!(Process { started: "0".into(), ..me.clone() }.probe(), Liveness::Dead);
        let is_by_ticks = cfg!(target_os = "linux");
        assert_eq!(Process { boot: Some("earlier".into()), ..me }.probe() == Liveness::Dead, is_by_ticks);
    }

    #[test]
    fn another_host_or_sandbox_is_unknown_and_never_signalled() {
        let me = Process::current().unwrap();
        let renamed = Process { host: "elsewhere".into(), ..me.clone() };
        assert_eq!(renamed.probe() == Liveness::Alive, this_machine::id().is_some());
        let remote = Process { machine: Some("another".into()), ..renamed };
        let sandboxed = Process { pid_space: Some("pid:[1]".into()), ..me };
        assert_eq!(remote.probe(), Liveness::Unknown);
        assert_eq!(sandboxed.probe(), Liveness::Unknown);
        remote.signal(Signal::KILL);
        sandboxed.signal(Signal::KILL);
    }

    #[test]
    fn systems_without_proc_are_told_the_same() {
        let me = Listed::of(Process::current().unwrap().pid).unwrap();
        let (_, stat) = portable::all().into_iter().find(|(pid, _)| *pid == me.process.pid).unwrap();
        assert_eq!(portable::stat(me.process.pid).unwrap().started, stat.started);
        assert_eq!(portable::command_line(me.process.pid), me.process.command_line());
        assert!(portable::environment(me.process.pid).iter().any(|entry| entry.starts_with("PATH=")));
        assert_eq!((stat.parent, stat.group), (me.parent, me.group));
        let at = |started: &str| Process { started: started.into(), ..me.process.clone() };
        assert!(at("Sun Feb 2 03:04:05 2020").is_older_than(&at(&stat.started)));
    }
}
