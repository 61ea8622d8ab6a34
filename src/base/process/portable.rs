//! What any other system says of a process. On macOS these are system calls, so they also work inside a harness's
//! sandbox, where `ps` cannot be started.

use std::ffi::OsString;

use chrono::DateTime;
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::{START_FORMAT, Stat};

pub fn stat(pid: i32) -> Option<Stat> {
    about(pid, ProcessRefreshKind::nothing(), stat_of)?
}

pub fn all() -> Vec<(i32, Stat)> {
    let system = look(ProcessesToUpdate::All, ProcessRefreshKind::nothing());
    system.processes().iter().filter_map(|(pid, process)| Some((raw(*pid), stat_of(process)?))).collect()
}

pub fn environment(pid: i32) -> Vec<String> {
    let details = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
    about(pid, details, |process| texts(process.environ())).unwrap_or_default()
}

pub fn command_line(pid: i32) -> Vec<String> {
    let details = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
    about(pid, details, |process| texts(process.cmd())).unwrap_or_default()
}

fn about<T>(pid: i32, details: ProcessRefreshKind, read: impl FnOnce(&sysinfo::Process) -> T) -> Option<T> {
    let pid = Pid::from_u32(pid.try_into().ok()?);
    look(ProcessesToUpdate::Some(&[pid]), details).process(pid).map(read)
}

fn look(which: ProcessesToUpdate, details: ProcessRefreshKind) -> System {
    let mut system = System::new();
    system.refresh_processes_specifics(which, true, details.without_tasks());
    system
}

fn stat_of(process: &sysinfo::Process) -> Option<Stat> {
    let group = nix::unistd::getpgid(Some(nix::unistd::Pid::from_raw(raw(process.pid())))).ok()?;
    Some(Stat {
        name: process.name().to_string_lossy().into_owned(),
        zombie: process.status() == ProcessStatus::Zombie,
        parent: process.parent().map_or(0, raw),
        group: group.as_raw(),
        // sysinfo does not report the terminal's foreground group, so any job that is not suspended counts.
        in_front: process.status() != ProcessStatus::Stop,
        started: DateTime::from_timestamp(process.start_time().try_into().ok()?, 0)?
            .format(START_FORMAT)
            .to_string(),
    })
}

fn raw(pid: Pid) -> i32 {
    pid.as_u32().cast_signed()
}

fn texts(words: &[OsString]) -> Vec<String> {
    words.iter().map(|word| word.to_string_lossy().into_owned()).collect()
}
