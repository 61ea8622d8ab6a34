//! Processes, named so that a reused pid is never mistaken for the original.

use std::io::Read;
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{Pid, Signal};
use serde::{Deserialize, Serialize};

use super::exec::Exec;
use super::{host, time};

/// What a probe found. Only `Dead` permits deleting, reclaiming or replacing anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Liveness {
    Dead,
    Unknown,
    Alive,
}

/// One process, for all time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Process {
    pub pid: i32,
    started: String,
    host: String,
    boot: Option<String>,
    pid_space: Option<String>,
}

/// What the system says of a pid at this moment.
#[derive(Debug, PartialEq)]
struct Stat {
    zombie: bool,
    parent: i32,
    group: i32,
    foreground_group: i32,
    started: String,
}

impl Process {
    /// The process that has `pid` now, if it can be seen.
    pub fn of(pid: i32) -> Option<Self> {
        Some(Self::with_parent(pid)?.0)
    }

    fn with_parent(pid: i32) -> Option<(Self, i32)> {
        let Stat { started, parent, .. } = stat(pid)?;
        let [boot, pid_space] = [host::boot(), host::pid_space()].map(|known| known.map(str::to_owned));
        Some((Self { pid, started, host: host::name(), boot, pid_space }, parent))
    }

    pub fn current() -> Option<Self> {
        Self::of(rustix::process::getpid().as_raw_pid())
    }

    /// The parent of this program, then its parent, and so on.
    pub fn ancestors() -> impl Iterator<Item = Self> {
        let first = rustix::process::getppid().and_then(|parent| Self::with_parent(parent.as_raw_pid()));
        std::iter::successors(first, |(_, parent)| Self::with_parent(*parent)).map(|(process, _)| process)
    }

    /// Its program and arguments, as far as they can be read.
    pub fn command_line(&self) -> Vec<String> {
        let (line, separator) = match cfg!(target_os = "linux") {
            true => (std::fs::read(format!("/proc/{}/cmdline", self.pid)).ok(), '\0'),
            false => (Exec::new("ps").args(["-o", "args=", "-p", &self.pid.to_string()]).bytes().ok(), ' '),
        };
        String::from_utf8_lossy(&line.unwrap_or_default())
            .split(separator)
            .map(|word| word.trim().to_owned())
            .collect()
    }

    /// Names this process among those of one machine.
    pub fn key(&self) -> String {
        format!("{} {}", self.pid, self.started)
    }

    pub fn probe(&self) -> Liveness {
        if self.host != host::name() || self.boot.is_some() != host::boot().is_some() {
            return Liveness::Unknown;
        }
        if self.boot.as_deref() != host::boot() {
            return Liveness::Dead;
        }
        if self.pid_space.as_deref() != host::pid_space() {
            return Liveness::Unknown;
        }
        match stat(self.pid) {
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
        self.live_stat().is_some_and(|now| now.group == now.foreground_group)
    }

    fn live_stat(&self) -> Option<Stat> {
        (self.probe() == Liveness::Alive).then(|| stat(self.pid))?
    }
}

/// Whether `program` is the name of a shell.
pub fn is_shell(program: &str) -> bool {
    ["sh", "bash", "dash", "zsh", "fish", "ksh", "csh", "tcsh", "nu"]
        .contains(&program.trim_start_matches('-'))
}

/// Ends the process groups of those `processes` that are provably alive: politely, then by force.
/// Returns whether all of them are now provably dead.
pub fn terminate(processes: &[Process], grace: Duration) -> bool {
    let groups: Vec<Pid> = processes.iter().filter_map(|each| pid(each.live_stat()?.group)).collect();
    let all_dead = || processes.iter().all(|each| each.probe() == Liveness::Dead);
    if !groups.is_empty() {
        // The second signal also reaches whatever else in the group ignored the first.
        for signal in [Signal::TERM, Signal::KILL] {
            for group in &groups {
                // A group that is already gone is the outcome wanted.
                let _ = rustix::process::kill_process_group(*group, signal);
            }
            time::poll(grace, || all_dead().then_some(()));
        }
    }
    all_dead()
}

/// Pids 0 and 1 mean "my group" and "everyone" to `kill`, so a damaged record must not yield them.
fn pid(raw: i32) -> Option<Pid> {
    (raw > 1).then(|| Pid::from_raw(raw))?
}

fn stat(pid: i32) -> Option<Stat> {
    if cfg!(target_os = "linux") { stat_from_proc(pid) } else { stat_from_ps(pid) }
}

fn stat_from_proc(pid: i32) -> Option<Stat> {
    // The kernel makes the line whole for one read, and the fields that we want are near its start.
    let mut line = [0; 1024];
    let length = std::fs::File::open(format!("/proc/{pid}/stat")).ok()?.read(&mut line).ok()?;
    let line = String::from_utf8_lossy(&line[..length]);
    // The program's name comes first, in brackets, and may itself hold spaces and brackets.
    let fields: Vec<&str> = line.rsplit_once(')')?.1.split_whitespace().collect();
    Some(Stat {
        zombie: matches!(*fields.first()?, "Z" | "X"),
        parent: fields.get(1)?.parse().ok()?,
        group: fields.get(2)?.parse().ok()?,
        foreground_group: fields.get(5)?.parse().ok()?,
        started: (*fields.get(19)?).to_owned(),
    })
}

fn stat_from_ps(pid: i32) -> Option<Stat> {
    let columns = ["state=", "ppid=", "pgid=", "tpgid=", "lstart="].map(|column| ["-o", column]);
    let ps = Exec::new("ps").args(columns.concat()).args(["-p", &pid.to_string()]);
    let line = ps.env("TZ", "UTC").env("LC_ALL", "C").text().ok()?;
    let mut fields = line.split_whitespace();
    Some(Stat {
        zombie: fields.next()?.starts_with('Z'),
        parent: fields.next()?.parse().ok()?,
        group: fields.next()?.parse().ok()?,
        foreground_group: fields.next()?.parse().ok()?,
        started: fields.collect::<Vec<_>>().join(" "),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reused_pid_and_an_earlier_boot_are_dead() {
        let me = Process::current().unwrap();
        assert_eq!(me.probe(), Liveness::Alive);
        assert_eq!(Process { started: "0".into(), ..me.clone() }.probe(), Liveness::Dead);
        assert_eq!(Process { boot: Some("earlier".into()), ..me }.probe(), Liveness::Dead);
    }

    #[test]
    fn another_host_or_sandbox_is_unknown_and_never_signalled() {
        let me = Process::current().unwrap();
        let remote = Process { host: "elsewhere".into(), ..me.clone() };
        let sandboxed = Process { pid_space: Some("pid:[1]".into()), ..me };
        assert_eq!(remote.probe(), Liveness::Unknown);
        assert_eq!(sandboxed.probe(), Liveness::Unknown);
        assert!(!terminate(&[remote, sandboxed], Duration::ZERO));
    }
}
