//! The demo's scratch world: a home, a repository, a hub and a tmux server that are all its own.

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use tempfile::TempDir;

use crate::base::exec::Exec;
use crate::base::name::Word;
use crate::base::text::quoted;
use crate::cli::output::{Format, Out};
use crate::cli::{Outcome, Problem, environment};
use crate::{mux, ship};

pub struct Stage {
    home: TempDir,
    legion: PathBuf,
    fleet: PathBuf,
    out: Out,
    /// Set by a signal, which would otherwise end the demo before it could clean up.
    interrupted: Arc<AtomicBool>,
}

fn failed(cause: impl std::fmt::Display) -> Problem {
    Problem::failed("demo-failed", format!("the demo stopped: {cause}"))
        .hint("`legion doctor` checks what it needs")
}

impl Stage {
    pub fn new(out: Out) -> Result<Self, Problem> {
        let (legion, fleet) = (environment::sibling("legion")?, environment::sibling("fleet")?);
        let interrupted = Arc::default();
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            signal_hook::flag::register(signal, Arc::clone(&interrupted)).map_err(failed)?;
        }
        let home = TempDir::with_prefix("fleet-demo-").map_err(failed)?;
        std::fs::create_dir(home.path().join("shop")).map_err(failed)?;
        Ok(Self { home, legion, fleet, out, interrupted })
    }

    /// Writes a file in the repository.
    pub fn write(&self, name: &str, text: &str) -> Outcome {
        std::fs::write(self.home.path().join("shop").join(name), text).map_err(failed)
    }

    pub fn narrate(&self, line: &str) -> Outcome {
        if self.is_silent() { Ok(()) } else { self.out.heading(&format!("\n# {line}")) }
    }

    /// Prints a command, and runs it where the viewer can see.
    pub fn show(&self, argv: &[&str]) -> Outcome {
        if self.is_silent() {
            return self.quietly(argv).map(drop);
        }
        self.require_uninterrupted()?;
        self.out.heading(&format!(
            "\n$ {}",
            argv.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ")
        ))?;
        let format = argv
            .first()
            .is_some_and(|program| *program != "git")
            .then_some(["--format", self.out.format.word()]);
        // Its hints are about a hub that is gone before anyone could follow them.
        let output = self
            .exec(argv)
            .args(format.into_iter().flatten())
            .into_command()
            .stdout(Stdio::inherit())
            .output();
        let output = output.map_err(failed)?;
        if output.status.success() {
            Ok(())
        } else {
            Err(failed(String::from_utf8_lossy(&output.stderr).trim_end()))
        }
    }

    /// Runs a command unseen and prints what it says, which is returned too.
    pub fn quote(&self, argv: &[&str]) -> Result<String, Problem> {
        let said = self.quietly(argv)?;
        if !self.is_silent() {
            self.out.write(format!("{}\n", crate::base::text::inert(&said)).as_bytes())?;
        }
        Ok(said)
    }

    pub fn quietly(&self, argv: &[&str]) -> Result<String, Problem> {
        self.require_uninterrupted()?;
        self.exec(argv).text().map_err(failed)
    }

    pub fn json(&self, argv: &[&str]) -> Result<Value, Problem> {
        serde_json::from_str(&self.quietly(&[argv, &["--format", "json"]].concat())?).map_err(failed)
    }

    /// With JSON, only the result may be printed.
    fn is_silent(&self) -> bool {
        self.out.format == Format::Json
    }

    fn require_uninterrupted(&self) -> Outcome {
        if self.interrupted.load(Ordering::Relaxed) { Err(Problem::quiet(130)) } else { Ok(()) }
    }

    fn exec(&self, argv: &[&str]) -> Exec {
        let home = self.home.path();
        let mut argv = argv.iter();
        let exec = match argv.next().copied().unwrap_or_default() {
            "legion" => Exec::new(&self.legion),
            "fleet" => Exec::new(&self.fleet),
            other => Exec::new(other),
        };
        let exec =
            exec.args(argv).dir(&home.join("shop")).without(ship::withheld()).without(mux::PANE_VARIABLES);
        let exec =
            ["HOME", "XDG_CONFIG_HOME", "TMUX_TMPDIR"].iter().fold(exec, |exec, name| exec.env(name, home));
        let identity = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"];
        let exec = identity.iter().fold(exec, |exec, name| exec.env(name, "demo"));
        exec.env("LEGION_ROOT", home.join("hub"))
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
    }
}

impl Drop for Stage {
    /// Stops whatever still runs. The directory goes when its own field is dropped.
    fn drop(&mut self) {
        let listed = self.exec(&["legion", "who", "--format", "json"]).text().unwrap_or_default();
        let units: Vec<Value> = serde_json::from_str(&listed).unwrap_or_default();
        for id in units.iter().filter_map(|unit| unit["id"].as_str()) {
            let _ = self.exec(&["legion", "unit", "close", "--keep-worktree", id]).run();
        }
    }
}
