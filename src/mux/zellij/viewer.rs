//! The client that keeps a session of ours in reach: zellij itself, on a terminal that nobody sees.
//! It ends with its session.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::process::{ExitStatus, Stdio};
use std::thread::JoinHandle;
use std::time::Duration;
use std::{fs, io};

use nix::pty::{Winsize, openpty};
use tempfile::TempDir;

use super::session::Session;
use crate::base::process::exec::Exec;
use crate::base::process::family;
use crate::mux::{self, Opening};

/// A session is as small as its smallest client, so this is meant to be larger than a person's window.
const SIZE: Winsize = Winsize { ws_row: 64, ws_col: 240, ws_xpixel: 0, ws_ypixel: 0 };

/// Nothing may pop up and take the focus, and a session that has ended must not be offered for revival.
const CONFIG: &str = "show_release_notes false\nshow_startup_tips false\nsession_serialization false\n";

/// A client gives its terminal 500 ms to say what colours it has, and only then tells the server its size.
const LOADING: Duration = Duration::from_millis(650);

/// A client that has been started. It needs this value only until it has attached, and then outlives it.
pub struct Viewer {
    _files: TempDir,
    end: JoinHandle<io::Result<ExitStatus>>,
}

impl Viewer {
    /// Starts a session called `name` with one pane.
    pub fn create(name: &str, opening: &Opening) -> io::Result<Self> {
        let files = tempfile::tempdir()?;
        let file = files.path().join("layout.kdl");
        fs::write(&file, layout(opening))?;
        let zellij =
            Exec::new("zellij").without(mux::pane_variables()).without(opening.withhold.iter().copied());
        let args =
            ["--session".as_ref(), name.as_ref(), "--new-session-with-layout".as_ref(), file.as_os_str()];
        Self::start(zellij.dir(opening.cwd), &args, files)
    }

    /// Attaches to `session`.
    pub fn attach(session: &Session) -> io::Result<Self> {
        Self::start(session.client(), &["attach".as_ref(), session.name.as_ref()], tempfile::tempdir()?)
    }

    /// Whether it has exited, so that waiting for its session is of no use.
    pub fn has_ended(&self) -> bool {
        self.end.is_finished()
    }

    /// Waits until it has told the server its size, which shows nowhere. zellij 0.43 deadlocks if a
    /// command ends at that very moment.
    pub fn settle(&self) {
        std::thread::sleep(LOADING);
    }

    fn start(zellij: Exec, args: &[&OsStr], files: TempDir) -> io::Result<Self> {
        let config = files.path().join("config.kdl");
        fs::write(&config, CONFIG)?;
        let zellij = zellij.arg("--config").arg(config).args(args).env(family::VARIABLE, family::INDEPENDENT);
        // The copies are closed on exec, which the originals would not be.
        let (input, far_end) =
            openpty(&SIZE, None).map(|pty| (pty.slave.try_clone(), pty.master.try_clone()))?;
        // It holds the far end of its own terminal, which therefore stays open with no process of ours.
        let mut child = zellij
            .into_command()
            .stdin(input?)
            .stdout(Stdio::null())
            .stderr(far_end?)
            .process_group(0)
            .spawn()?;
        Ok(Self { _files: files, end: std::thread::spawn(move || child.wait()) })
    }
}

/// zellij expands variables in a command's path but not in its arguments, so the program is one of those.
/// KDL escapes a string as Rust does.
fn layout(opening: &Opening) -> String {
    let words: String = opening.argv.iter().map(|word| format!(" {:?}", word.to_string_lossy())).collect();
    let pane =
        format!("pane command=\"/bin/sh\" name={:?} borderless=true close_on_exit=true", opening.title);
    format!("layout {{\n{pane} {{\nargs \"-c\" {:?} \"sh\"{words}\n}}\n}}\n", r#"exec "$@""#)
}
