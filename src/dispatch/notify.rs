//! Running the Council's `notify` commands: side by side, and once for each question.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Mutex;
use std::thread::JoinHandle;
use std::time::Duration;

use crate::base::name::digest;
use crate::base::process::exec::ExecError;
use crate::base::sync::lock;
use crate::hub::index::Pointer;
use crate::ship::notify;
use crate::status::needs::Need;
use crate::team::TeamId;
use crate::team::store::Teams;

const TIMEOUT: Duration = Duration::from_secs(60);
/// In the team's folder: a digest of each open question that has been sent.
const NOTIFIED: &str = "notified";

/// Sends one team's news. When it is dropped, it waits for the commands that are still running.
pub(super) struct Notifier<'h> {
    teams: Teams<'h>,
    team: TeamId,
    commands: Vec<String>,
    /// Where they run, if that is still there.
    dir: PathBuf,
    running: Mutex<Vec<JoinHandle<Result<(), ExecError>>>>,
}

impl<'h> Notifier<'h> {
    pub fn new(teams: Teams<'h>, team: TeamId, commands: Vec<String>, dir: PathBuf) -> Self {
        Self { teams, team, commands, dir, running: Mutex::default() }
    }

    /// Whether there is any command to run.
    pub fn is_wanted(&self) -> bool {
        !self.commands.is_empty()
    }

    /// Sends those of `open` that neither this dispatcher nor an earlier one has sent.
    pub fn ask(&self, open: &[Need]) {
        if !self.is_wanted() {
            return;
        }
        let record = Pointer::at(self.teams.file(&self.team, NOTIFIED));
        let before: String = record.get().unwrap_or_default();
        let sent: HashSet<&str> = before.split(' ').collect();
        let key = |need: &Need| digest(format!("{} {}", need.id, need.question));
        let new = open.iter().filter(|need| !sent.contains(key(need).as_str()));
        let lines: String = new.map(|need| format!("{}\n  {}\n", need.question, need.answer)).collect();
        if !lines.is_empty() {
            self.send(&format!("{} needs you.\n{lines}", self.team));
        }
        let now = open.iter().map(key).collect::<Vec<_>>().join(" ");
        if now != before.trim() {
            // A link cannot hold an empty text.
            self.teams.roster.hub.ok_or_warn(record.rewrite(if now.is_empty() { " " } else { &now }));
        }
    }

    /// Starts each command on `text`.
    pub fn send(&self, text: &str) {
        for line in &self.commands {
            let (shell, text) = notify::command(self.teams.roster.hub, line, &self.dir, text);
            let shell = shell.env("LEGION_TEAM", self.team.as_str()).input(text).within(TIMEOUT);
            lock(&self.running).push(std::thread::spawn(move || shell.run()));
        }
    }
}

impl Drop for Notifier<'_> {
    fn drop(&mut self) {
        for sent in lock(&self.running).drain(..).filter_map(|thread| thread.join().ok()) {
            self.teams.roster.hub.ok_or_warn(sent.map_err(|error| format!("the notify command: {error}")));
        }
    }
}
