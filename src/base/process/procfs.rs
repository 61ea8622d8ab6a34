//! What Linux says of a process, through `/proc`.

use std::fs::{self, File};
use std::io::Read;

use super::Stat;

pub fn stat(pid: i32) -> Option<Stat> {
    // The kernel makes the line whole for one read, and the fields that we want are near its start.
    let mut line = [0; 1024];
    let length = File::open(format!("/proc/{pid}/stat")).ok()?.read(&mut line).ok()?;
    let line = String::from_utf8_lossy(&line[..length]);
    // The program's name comes first, in brackets, and may itself hold spaces and brackets.
    let (name, fields) = line.split_once('(')?.1.rsplit_once(')')?;
    let fields: Vec<&str> = fields.split_whitespace().collect();
    Some(Stat {
        name: name.to_owned(),
        zombie: matches!(*fields.first()?, "Z" | "X"),
        parent: fields.get(1)?.parse().ok()?,
        group: fields.get(2)?.parse().ok()?,
        in_front: fields.get(2) == fields.get(5),
        started: (*fields.get(19)?).to_owned(),
    })
}

pub fn all() -> Vec<(i32, Stat)> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter_map(|pid| Some((pid, stat(pid)?))).collect()
}

pub fn environment(pid: i32) -> Vec<String> {
    words(pid, "environ")
}

pub fn command_line(pid: i32) -> Vec<String> {
    words(pid, "cmdline")
}

fn words(pid: i32, file: &str) -> Vec<String> {
    let bytes = fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
    String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect()
}
