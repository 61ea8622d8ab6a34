//! `legion unit spawn`.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::base::MAX_BODY;
use crate::base::text::command_line;
use crate::cli::legion::agent;
use crate::cli::output::{Cell, Tone, View};
use crate::cli::{Context, Outcome, Problem, args, environment, views};
use crate::driver::ToolKind;
use crate::harness::agent::Agent;
use crate::harness::{Harness, HarnessName};
use crate::mux::{Mux, Placement};
use crate::ship::ShipError;
use crate::ship::launch::{self, Launch};
use crate::ship::run_spec::RunSpec;
use crate::ship::spawn::{self, Order, Place};
use crate::ship::workplace::WorktreeRequest;
use crate::unit::{Handle, Life, Roster, Unit, authority};

const EXAMPLE: &str = "\
Example:
  legion unit spawn --harness claude --handle login --task - <<'EOF'
  Make `POST /login` reject an empty password. Commit, then reply on this thread.
  EOF

The process gets your environment, with its own $LEGION_UNIT, $LEGION_ROOT, $LEGION_BRIEF (a file) and $LEGION_THREAD.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Spawn {
    /// The program that hosts the agent: one of ours, a well-known ACP agent, or a name from the settings [default: shell, with --command]
    #[arg(long, value_name = "NAME", value_parser = HarnessName::typed, required_unless_present_any = ["acp", "agent", "agent_file", "command"])]
    harness: Option<HarnessName>,
    /// Run this through `sh -c`, and drive it over the Agent Client Protocol
    #[arg(long, value_name = "CMD", value_parser = args::filled, conflicts_with_all = ["harness", "command"])]
    acp: Option<String>,
    /// The kinds of tool that an ACP agent may use without the Council [default: read,search,think]
    #[arg(long, value_name = "KINDS", value_delimiter = ',', ignore_case = true, value_parser = args::word::<ToolKind>())]
    allow: Option<Vec<ToolKind>>,
    /// Take the harness, model, effort and instructions from this definition
    #[arg(long, value_name = "NAME", conflicts_with = "agent_file")]
    agent: Option<String>,
    /// An agent definition, from a file
    #[arg(long, value_name = "FILE")]
    agent_file: Option<PathBuf>,
    /// The model, by the harness's own name for it
    #[arg(long)]
    model: Option<String>,
    /// How hard the model should think, such as low or high
    #[arg(long)]
    effort: Option<String>,
    /// Run this through `sh -c` in place of the harness's own launch
    #[arg(long, value_name = "CMD", allow_hyphen_values = true)]
    command: Option<String>,
    /// The brief, or - to read it from standard input
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "brief_file")]
    task: Option<String>,
    /// A file that holds the brief
    #[arg(long, value_name = "FILE")]
    brief_file: Option<PathBuf>,
    /// What to call it [default: from the repository and the harness]
    #[arg(long)]
    handle: Option<Handle>,
    /// The branch to make, or to continue if it exists [default: legion/<handle>]
    #[arg(long)]
    branch: Option<String>,
    /// Where a new branch starts [default: HEAD]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Where the worktree goes [default: <repo>.worktrees/<handle>]
    #[arg(long, value_name = "PATH")]
    worktree_path: Option<PathBuf>,
    /// Work in this directory, with no new worktree
    #[arg(long, value_name = "DIR", conflicts_with_all = ["worktree_path", "branch", "base"])]
    cwd: Option<PathBuf>,
    /// Where the pane goes
    #[arg(long, default_value = "tab", ignore_case = true, value_parser = args::word::<Placement>())]
    at: Placement,
    /// The backend [default: the one you are in, else tmux]
    #[arg(long, ignore_case = true, value_parser = args::word::<Mux>())]
    mux: Option<Mux>,
    /// Let it claim and read this shared inbox
    #[arg(long, value_name = "HANDLE")]
    grant: Vec<String>,
    /// Do not start an agent's first turn; a command runs regardless
    #[arg(long)]
    no_wake: bool,
    /// More arguments for the harness; a command gets them as "$@"
    #[arg(last = true, value_name = "HARNESS_ARGS")]
    rest: Vec<String>,
}

impl Spawn {
    pub fn run(self, cx: &Context) -> Outcome {
        let roster = cx.open()?;
        let caller = roster.accountable_caller(&cx.env)?;
        let mut grants = Vec::new();
        for name in &self.grant {
            let owner = roster.require_standing(name)?;
            // Nobody passes on more than they hold.
            authority::may_read(&caller, &owner)?;
            grants.push(owner.id);
        }
        let spec = self.spec(cx)?;
        let mux = self.mux.unwrap_or(cx.env.usual_mux());
        let launch = Launch::new(mux, self.at, None);
        let brief = match (self.task, self.brief_file) {
            (Some(task), _) if task == "-" => Some(args::read_text(Path::new("-"), "brief", MAX_BODY)?),
            (None, Some(file)) => Some(args::read_text(&file, "brief", MAX_BODY)?),
            (task, _) => task,
        };
        let path = self.worktree_path.as_deref().map(environment::absolute).transpose()?;
        let place = match self.cwd {
            Some(dir) => Place::Directory(dir),
            None => Place::Worktree(
                cx.env.cwd.clone(),
                Box::new(WorktreeRequest { branch: self.branch, base: self.base, path, run: None }),
            ),
        };
        let rung = spec.starts_a_turn(brief.is_some());
        let order = Order {
            spawner: caller.require_party()?,
            handle: self.handle,
            spec,
            launch,
            brief,
            place,
            grants,
            posture: Default::default(),
        };
        let unit = environment::launching(&cx.env, |context| spawn::spawn(roster, order, context))?;
        report(cx, roster, &unit, rung)
    }

    /// The flags, over the agent's definition if there is one.
    fn spec(&self, cx: &Context) -> Result<RunSpec, Problem> {
        let agent = match (&self.agent, &self.agent_file) {
            (Some(name), _) => Agent::find(&agent::directory(cx, None)?, name)?,
            (None, Some(file)) => Agent::load(file)?,
            (None, None) => Agent::default(),
        };
        let given = if self.acp.is_some() { Some(Harness::Acp.into()) } else { self.harness.clone() };
        let implied = if self.command.is_some() { Some(Harness::Shell) } else { cx.env.harness };
        let harness = given.or(agent.harness.clone()).or(implied.map(Into::into)).ok_or_else(|| {
            Problem::usage(format!("the agent {} names no harness", agent.name)).hint("pass --harness")
        })?;
        let command = self.acp.clone().or(self.command.clone()).filter(|command| !command.trim().is_empty());
        let usual = RunSpec::named(&harness, command, &cx.settings()?).map_err(ShipError::from)?;
        Ok(RunSpec {
            instructions: agent.briefing(),
            model: self.model.clone().or(agent.model),
            effort: self.effort.clone().or(agent.effort),
            allow: self.allow.clone(),
            wake: !self.no_wake,
            extra: self.rest.clone(),
            ..usual
        })
    }
}

/// Prints a unit that has just been started, and how to get to it.
pub(super) fn report(cx: &Context, roster: Roster, unit: &Unit, rung: bool) -> Outcome {
    let (state, asking) = roster.condition(unit);
    let pane = unit.pane.as_ref().map(|pane| &pane.id);
    let view = View::record(vec![
        ("id", Cell::of(&unit.id)),
        ("handle", Cell::of(&unit.handle).tone(Tone::Strong)),
        ("cwd", Cell::path(Some(&unit.cwd))),
        ("branch", Cell::of(unit.branch())),
        ("pane", views::unit::pane(unit.pane.as_ref())),
        ("thread", Cell::of(unit.spawned.as_ref().and_then(|spawned| spawned.thread.as_ref()))),
        ("state", views::unit::status(state)),
    ]);
    let mut agent = views::unit::json(roster, unit, state);
    agent["brief"] = launch::brief_file(roster, &unit.id).to_string_lossy().into();
    let launch =
        cx.hub.ok_or_warn(Launch::load(roster, &unit.id)).flatten().map(|how| command_line(&how.argv));
    cx.show(
        view.with_json(json!({"agent": agent, "pane": pane, "launch": launch, "rung": rung, "state": state})),
    )?;
    if let Some(asking) = asking {
        let how =
            if unit.is_prompted() { "fleet needs".to_owned() } else { format!("fleet jump {}", unit.handle) };
        cx.out.warn(format!("{} is blocked: it {asking}. Only a person answers that: {how}", unit.handle));
    }
    if let Life::Ended { code: Some(code @ 1..), .. } = unit.life {
        cx.out.warn(format!("{} has already exited, with code {code}", unit.handle));
    }
    let live_pane = if unit.exited_at().is_none() { unit.screen_pane() } else { None };
    match live_pane {
        Some(_) if cx.env.pane.is_some() => cx.out.hint(format!("fleet jump {}", unit.handle)),
        Some(pane) => {
            for command in views::unit::attach_command(pane).iter() {
                cx.out.hint(format!("watch it: {command}"));
            }
        }
        None => cx.out.hint(format!("legion unit read {}", unit.handle)),
    }
    Ok(())
}
