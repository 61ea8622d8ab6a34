//! Processes, named so that a reused pid is never mistaken for the original.

use std::io::Read;

use chrono::NaiveDateTime;
use rustix::io::Errno;
use rustix::process::{Pid, Signal};
use serde::{Deserialize, Serialize};

use super::exec::Exec;
use super::host;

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

/// A process's place among the others, at the moment when they were listed.
pub struct Listed {
    pub process: Process,
    pub parent: i32,
    pub group: i32,
    pub is_mux_server: bool,
}

/// What the system says of a pid at this moment.
#[derive(Debug, PartialEq)]
struct Stat {
    name: String,
    zombie: bool,
    parent: i32,
    group: i32,
    foreground_group: i32,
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
        let (entries, separator) = if cfg!(target_os = "linux") {
            (std::fs::read(format!("/proc/{}/environ", self.pid)).ok()?, '\0')
        } else {
            (Exec::new("ps").args(["-Eww", "-o", "args=", "-p", &self.pid.to_string()]).bytes().ok()?, ' ')
        };
        let value = |entry: &str| Some(entry.strip_prefix(name)?.strip_prefix('=')?.trim_end().to_owned());
        String::from_utf8_lossy(&entries).split(separator).find_map(value)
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

    /// Names this process as the head of a [family](super::family), in one word.
    pub fn mark(&self) -> String {
        self.key().replace(' ', "-")
    }

    /// Names this process among those of one machine.
    pub fn key(&self) -> String {
        format!("{} {}", self.pid, self.started)
    }

    /// Whether it ran on this machine, since the last boot, where its pid means the same to us.
    pub fn is_local(&self) -> bool {
        self.host == host::name()
            && self.boot.as_deref() == host::boot()
            && self.pid_space.as_deref() == host::pid_space()
    }

    /// Whether it is known to have started before `other` did, on the same machine.
    pub fn is_older_than(&self, other: &Self) -> bool {
        let tick = |process: &Self| {
            let date = || NaiveDateTime::parse_from_str(&process.started, "%a %b %e %T %Y").ok();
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
        let boots_compare = match (self.boot.as_deref(), host::boot()) {
            (Some(then), Some(_)) => host::is_boot_id(then),
            (then, now) => then == now,
        };
        if self.host != host::name() || !boots_compare {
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

impl Listed {
    fn of(pid: i32) -> Option<Self> {
        stat(pid).map(|stat| Self::new(pid, stat))
    }

    fn new(pid: i32, stat: Stat) -> Self {
        let Stat { name, started, parent, group, .. } = stat;
        let [boot, pid_space] = [host::boot(), host::pid_space()].map(|known| known.map(str::to_owned));
        // Only on Linux does tmux's server rename itself. Elsewhere, a client is the parent of no pane.
        let is_mux_server =
            name == "zellij" || name == if cfg!(target_os = "linux") { "tmux: server" } else { "tmux" };
        let process = Process { pid, started, host: host::name(), boot, pid_space };
        Self { process, parent, group, is_mux_server }
    }
}

/// Every process that can be seen.
pub fn list() -> Vec<Listed> {
    if cfg!(target_os = "linux") {
        let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        entries.filter_map(|entry| Listed::of(entry.file_name().to_str()?.parse().ok()?)).collect()
    } else {
        ps(&["-ax"]).into_iter().map(|(pid, stat)| Listed::new(pid, stat)).collect()
    }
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

fn stat(pid: i32) -> Option<Stat> {
    if cfg!(target_os = "linux") { stat_from_proc(pid) } else { Some(ps(&["-p", &pid.to_string()]).pop()?.1) }
}

fn stat_from_proc(pid: i32) -> Option<Stat> {
    // The kernel makes the line whole for one read, and the fields that we want are near its start.
    let mut line = [0; 1024];
    let length = std::fs::File::open(format!("/proc/{pid}/stat")).ok()?.read(&mut line).ok()?;
    let line = String::from_utf8_lossy(&line[..length]);
    // The program's name comes first, in brackets, and may itself hold spaces and brackets.
    let (name, fields) = line.split_once('(')?.1.rsplit_once(')')?;
    let fields: Vec<&str> = fields.split_whitespace().collect();
    Some(Stat {
        name: name.to_owned(),
        zombie: matches!(*fields.first()?, "Z" | "X"),
        parent: fields.get(1)?.parse().ok()?,
        group: fields.get(2)?.parse().ok()?,
        foreground_group: fields.get(5)?.parse().ok()?,
        started: (*fields.get(19)?).to_owned(),
    })
}

/// What `ps` says of the processes in `selection`, by pid.
fn ps(selection: &[&str]) -> Vec<(i32, Stat)> {
    let columns =
        ["pid=", "state=", "ppid=", "pgid=", "tpgid=", "lstart=", "ucomm="].map(|column| ["-o", column]);
    let ps = Exec::new("ps").args(columns.concat()).args(selection).env("TZ", "UTC").env("LC_ALL", "C");
    let parse = |line: &str| {
        let mut fields = line.split_whitespace();
        let pid = fields.next()?.parse().ok()?;
        let stat = Stat {
            zombie: fields.next()?.starts_with('Z'),
            parent: fields.next()?.parse().ok()?,
            group: fields.next()?.parse().ok()?,
            foreground_group: fields.next()?.parse().ok()?,
            started: fields.by_ref().take(5).collect::<Vec<_>>().join(" "),
            name: fields.collect::<Vec<_>>().join(" "),
        };
        Some((pid, stat))
    };
    ps.text().unwrap_or_default().lines().filter_map(parse).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reused_pid_and_an_earlier_boot_are_dead() {
        let me = Process::current().unwrap();
        assert_eq!(me.probe(), Liveness::Alive);
        assert_eq!(Process { started: "0".into(), ..me.clone() }.probe(), Liveness::Dead);
        assert_eq!(Process { boot: Some("1798217484301".into()), ..me.clone() }.probe(), Liveness::Unknown);
        assert_eq!(Process { boot: Some("earlier".into()), ..me }.probe(), Liveness::Dead);
    }

    #[test]
    fn another_host_or_sandbox_is_unknown_and_never_signalled() {
        let me = Process::current().unwrap();
        let remote = Process { host: "elsewhere".into(), ..me.clone() };
        let sandboxed = Process { pid_space: Some("pid:[1]".into()), ..me };
        assert_eq!(remote.probe(), Liveness::Unknown);
        assert_eq!(sandboxed.probe(), Liveness::Unknown);
        remote.signal(Signal::KILL);
        sandboxed.signal(Signal::KILL);
    }

    #[test]
    fn ps_gives_what_systems_without_proc_need() {
        let me = Listed::of(Process::current().unwrap().pid).unwrap();
        let (_, stat) = ps(&["-ax"]).into_iter().find(|(pid, _)| *pid == me.process.pid).unwrap();
        assert_eq!((stat.parent, stat.group), (me.parent, me.group));
        let at = |started: &str| Process { started: started.into(), ..me.process.clone() };
        assert!(at("Sun Feb 2 03:04:05 2020").is_older_than(&at(&stat.started)));
    }
}
