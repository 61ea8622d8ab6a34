//! The world's own tmux servers.

use std::os::unix::fs::FileTypeExt;

use super::{Cmd, World, until};

/// A pane in which a person has a shell open.
pub struct Pane {
    pub id: String,
    server: String,
}

impl World {
    pub fn tmux(&self, line: &str) -> String {
        self.cmd(&format!("tmux {line}")).ok().stdout.trim_end().to_owned()
    }

    /// Opens a session with a shell on the server called `server`.
    pub fn open_pane(&self, server: &str) -> Pane {
        let describe = "-P -F '#{pane_id} #{socket_path},#{pid},0'";
        let answer = self.tmux(&format!("-L {server} new-session -d -x 120 -y 40 {describe} 'exec sh -i'"));
        let (id, server) = answer.split_once(' ').unwrap();
        Pane { id: id.to_owned(), server: server.to_owned() }
    }

    /// Kills a server, and waits until it is gone.
    pub fn kill_tmux(&self, server: &str) {
        let pid = self.tmux(&format!("-L {server} display -p '#{{pid}}'"));
        self.tmux(&format!("-L {server} kill-server"));
        let state = || self.cmd(&format!("ps -o state= -p {pid}")).run().stdout;
        until("the server to end", || matches!(state().trim(), "" | "Z"));
    }

    /// Runs a command line at a terminal of the given width, and returns the screen with its colours.
    pub fn at_terminal(&self, width: usize, line: &str) -> String {
        let script = format!("{line}; echo THE END; exec cat");
        let open = self.cmd(&format!("tmux -L screens new-session -d -x {width} -y 50 -P -F '#{{pane_id}}'"));
        let pane = open.arg(script).ok().stdout;
        let screen = || self.tmux(&format!("-L screens capture-pane -e -p -t {pane}"));
        until("the command to end", || screen().contains("THE END"));
        screen().split("THE END").next().unwrap().to_owned()
    }

    pub(super) fn kill_tmux_servers(&self) {
        let entries = walkdir::WalkDir::new(&self.home).max_depth(2).into_iter().flatten();
        let in_tmux_dir =
            |path: &std::path::Path| path.parent().unwrap().to_string_lossy().contains("/tmux-");
        for socket in entries.filter(|entry| entry.file_type().is_socket() && in_tmux_dir(entry.path())) {
            self.cmd("tmux -S").arg(socket.path()).arg("kill-server").run();
        }
    }
}

impl Cmd {
    /// Runs with the variables that tmux sets in `pane`.
    pub fn inside(self, pane: &Pane) -> Self {
        self.env("TMUX", &pane.server).env("TMUX_PANE", &pane.id)
    }
}
