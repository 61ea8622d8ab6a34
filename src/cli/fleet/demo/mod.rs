//! `fleet demo`: the main job, through the real commands, in a place that is thrown away.

mod stage;
mod team;

use serde_json::{Value, json};

use crate::cli::output::View;
use crate::cli::{Context, Outcome, Problem, args};
use crate::mux::Mux;
use stage::Stage;

const WORKERS: [(&str, &str); 3] = [("ada", "home"), ("bo", "cart"), ("cy", "help")];

#[derive(clap::Args)]
pub struct Demo {
    /// The backend [default: tmux if it is installed, else headless]
    #[arg(long, ignore_case = true, value_parser = args::word::<Mux>())]
    mux: Option<Mux>,
}

impl Demo {
    pub fn run(self, cx: &Context) -> Outcome {
        let installed = Mux::Tmux.require_installed().is_ok();
        let mux = self.mux.unwrap_or(if installed { Mux::Tmux } else { Mux::Headless });
        let stage = Stage::new(cx.out)?;
        stage.write("worker.sh", include_str!("worker.sh"))?;
        stage.quietly(&["git", "init", "--quiet", "--initial-branch=main"])?;
        stage.quietly(&["git", "add", "worker.sh"])?;
        stage.quietly(&["git", "commit", "--quiet", "--message=Start the shop"])?;

        stage.narrate(&format!("Spawn three workers, each in its own worktree ({mux})."))?;
        for (handle, page) in WORKERS {
            let (mux, task) = (mux.to_string(), format!("Write the {page} page."));
            let launch = ["--harness", "shell", "--command", "sh worker.sh", "--mux", &mux];
            stage.show(&[&["legion", "spawn", "--handle", handle, "--task", &task], &launch[..]].concat())?;
        }

        stage.narrate("Each reads its brief, commits, and replies on its thread.")?;
        let mut replies = Vec::new();
        for (handle, _) in WORKERS {
            replies.push(stage.json(&["legion", "mail", "await", "--from", handle, "--timeout", "30000"])?);
        }
        stage.show(&["legion", "mail", "inbox"])?;
        stage.show(&["fleet", "missions"])?;

        stage.narrate("Closing them removes the panes and the worktrees.")?;
        for (handle, _) in WORKERS {
            stage.show(&["legion", "unit", "close", handle])?;
        }

        stage.narrate("The commits and the conversations are all still there.")?;
        stage.show(&["git", "--no-pager", "branch", "--verbose"])?;
        let thread = replies.first().and_then(|reply| reply["thread"].as_str()).unwrap_or_default();
        stage.show(&["legion", "mail", "thread", thread])?;

        let commits = stage.quietly(&["git", "rev-list", "--branches", "--not", "main"])?.lines().count();
        if commits != WORKERS.len() || replies.iter().any(Value::is_null) {
            return Err(Problem::failed(
                "demo-failed",
                format!("{commits} of {} commits survived", WORKERS.len()),
            ));
        }
        team::play(&stage, mux)?;
        drop(stage);
        let summary = format!(
            "\n{commits} commits and {} replies kept, and one false \"done\" refused. The scratch repository and hub are removed.",
            replies.len()
        );
        cx.show(View::text(json!({"mux": mux, "commits": commits, "replies": replies.len()}), summary))
    }
}
