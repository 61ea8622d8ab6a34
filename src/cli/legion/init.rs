//! `legion init`.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::base::text::count;
use crate::base::text::{commas, quoted};
use crate::cli::output::{Cell, Column, List, Tone, View};
use crate::cli::{Context, Outcome, Problem, args, cyberlegion, environment};
use crate::harness::Harness;
use crate::harness::hooks::{Change, Edit, Scope};
use crate::unit::authority;

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(clap::Args)]
pub struct Init {
    /// The harnesses [default: the one you are in, else all that are installed]
    #[arg(long, visible_alias = "harness", value_name = "HARNESS,…", value_delimiter = ',', ignore_case = true, value_parser = args::word::<Harness>())]
    agent: Vec<Harness>,
    /// The project whose settings to change [default: this one]
    #[arg(long, conflicts_with = "user")]
    dir: Option<PathBuf>,
    /// Change your own settings, for every project
    #[arg(long)]
    user: bool,
    /// Only the hooks that deliver mail and record status; none runs before a tool
    #[arg(long, conflicts_with = "remove")]
    mail_only: bool,
    /// Take our hooks out again
    #[arg(long)]
    remove: bool,
    /// The version that the hooks are meant to run. They run the `legion` on the PATH, so any other draws a warning
    #[arg(long, value_name = "VERSION", value_parser = args::filled)]
    pin: Option<String>,
}

impl Init {
    pub fn run(self, cx: &Context) -> Outcome {
        authority::require_unspawned(&cx.open()?.accountable_caller(&cx.env)?, "change a harness's hooks")?;
        let harnesses = self.harnesses(cx)?;
        let project =
            self.dir.as_deref().map(environment::absolute).transpose()?.unwrap_or_else(|| cx.project());
        if !project.is_dir() {
            return Err(Problem::failed("no-directory", format!("{} is not a directory", project.display()))
                .hint("check --dir"));
        }
        let scope = match (self.remove, self.mail_only) {
            (true, _) => Scope::Nothing,
            (_, true) => Scope::MailOnly,
            _ => Scope::Everything,
        };
        // Every file is checked before any is written.
        let mut edits = Vec::new();
        for harness in &harnesses {
            let hooks = harness.dialect().hook_file();
            let hooks = hooks.ok_or_else(|| {
                Problem::usage(format!("{harness} has no hooks")).hint("a script calls `legion mail await`")
            })?;
            let file =
                if self.user { environment::user_settings(&hooks)? } else { project.join(hooks.project) };
            edits.push(hooks.plan(&file, scope)?);
        }
        if !self.remove {
            cx.hub.create()?;
        }
        for each in edits.iter() {
            Edit::apply(each)?;
        }
        cx.show(view(&harnesses, &edits))?;
        if let Some(pin) = self.pin.filter(|pin| pin != VERSION) {
            cx.out.warn(format!(
                "the hooks are not pinned to {pin}: they run the legion on the PATH, and this is {VERSION}"
            ));
        }
        if !self.remove {
            advise(cx, &harnesses);
        }
        Ok(())
    }

    fn harnesses(&self, cx: &Context) -> Result<Vec<Harness>, Problem> {
        let mut chosen = self.agent.clone();
        if chosen.is_empty() {
            chosen = match cx.env.harness {
                _ if self.remove => Harness::agents().collect(),
                Some(current) => vec![current],
                None => Harness::agents()
                    .filter(|harness| which::which(harness.traits().program).is_ok())
                    .collect(),
            };
        }
        chosen.sort();
        chosen.dedup();
        let none = || {
            Problem::failed("no-harness", "no harness is on the PATH")
                .hint(format!("name one with --agent: {}", commas(Harness::agents())))
        };
        if chosen.is_empty() { Err(none()) } else { Ok(chosen) }
    }
}

fn view(harnesses: &[Harness], edits: &[Edit]) -> View {
    let (mut rows, mut hooks) = (Vec::new(), Vec::new());
    for (harness, edit) in harnesses.iter().zip(edits) {
        for (event, change) in &edit.changes {
            let tone = if *change == Change::Present { Tone::Quiet } else { Tone::Good };
            rows.push(vec![Cell::of(event), Cell::of(change).tone(tone), Cell::path(Some(&edit.file))]);
            let file = edit.file.to_string_lossy();
            hooks.push(json!({"event": event, "status": change, "file": file, "harness": harness, "vendorEvent": event}));
        }
    }
    let columns = vec![Column::new("event"), Column::new("status"), Column::new("file").elastic()];
    let json = if cyberlegion::is_our_name() {
        json!({"harness": harnesses.first(), "hooks": hooks})
    } else {
        Value::from(hooks)
    };
    View::rows(List { name: "hooks", columns, summary: count(rows.len(), "hook"), rows }, json)
}

fn advise(cx: &Context, harnesses: &[Harness]) {
    let hub = cx.hub.root().to_string_lossy();
    if which::which("legion").is_err() {
        cx.out.warn("legion is not on the PATH, so the hooks will do nothing until it is");
    }
    if environment::hub_root(None).is_ok_and(|usual| usual != cx.hub.root()) {
        cx.out.hint(format!(
            "hooks find this hub only if the harness is started with LEGION_ROOT={}",
            quoted(&hub)
        ));
    }
    for advice in harnesses.iter().filter_map(|harness| harness.dialect().advice(&hub)) {
        cx.out.hint(advice);
    }
    cx.out.hint("start an agent, then see whether its hooks fired: legion doctor");
}
