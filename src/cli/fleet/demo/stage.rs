//! The demo's scratch world: a home, a repository, a hub and a tmux server that are all its own.

use std::path::PathBuf;

use serde_json::Value;
use tempfile::TempDir;

use crate::base::name::Word;
use crate::base::process::exec::Exec;
use crate::base::process::interrupt::Interrupt;
use crate::base::text::command_line;
use crate::cli::output::{Format, Out};
use crate::cli::{Context, Outcome, Problem, environment};
use crate::mux;
use crate::unit::variables;

pub struct Stage {
    home: TempDir,
    legion: PathBuf,
    fleet: PathBuf,
    out: Out,
    interrupt: Interrupt,
}

fn failed(cause: impl std::fmt::Display) -> Problem {
    Problem::failed("demo-failed", format!("the demo stopped: {cause}"))
        .hint("`legion doctor` checks what it needs")
}

impl Stage {
    pub fn new(cx: &Context) -> Result<Self, Problem> {
        let (legion, fleet) = (environment::sibling("legion")?, environment::sibling("fleet")?);
        let interrupt = cx.catch_interrupt()?;
        let home = TempDir::with_prefix("fleet-demo-").map_err(failed)?;
        std::fs::create_dir_all(home.path().join("shop/tests")).map_err(failed)?;
        Ok(Self { home, legion, fleet, out: cx.out, interrupt })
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
        self.out.heading(&format!("\n$ {}", command_line(argv)))?;
        let format = (argv.first() == Some(&"fleet")).then_some(["--format", self.out.format.word()]);
        let command = self.exec(argv).args(format.into_iter().flatten()).env("GIT_PAGER", "cat");
        let status = command.into_command().status().map_err(failed)?;
        self.require_uninterrupted()?;
        if status.success() { Ok(()) } else { Err(failed(status)) }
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
        if self.interrupt.came() { Err(Problem::quiet(130)) } else { Ok(()) }
    }

    fn exec(&self, argv: &[&str]) -> Exec {
        let home = self.home.path();
        let mut argv = argv.iter();
        let exec = match argv.next().copied().unwrap_or_default() {
            "legion" => Exec::new(&self.legion),
            "fleet" => Exec::new(&self.fleet),
            other => Exec::new(other),
        };
        let exec = exec
            .args(argv)
            .dir(&home.join("shop"))
            .without(variables::withheld())
            .without(mux::pane_variables());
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
