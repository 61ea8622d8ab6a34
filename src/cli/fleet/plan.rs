//! `fleet plan`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::source::{Read, Source};
use crate::base::MAX_BODY;
use crate::base::text::{clip, count, inert, quoted, some};
use crate::cli::output::{Cell, Column, Format, List, Tone, View};
use crate::cli::{Context, Outcome, Problem, args, dispatching, environment};
use crate::dispatch::preflight::{self, Venue};
use crate::git::Checkout;
use crate::hub::{files, outside};
use crate::mux::Mux;
use crate::run::planner::{News, Planner, Subject};
use crate::team::Role;
use crate::team::plan::Plan;
use crate::worktree::Project;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("what").required(true).args(["path", "issues", "idea", "idea_file"]))]
pub struct Show {
    #[command(flatten)]
    source: Source,
    /// Have the `planner` role make a plan of this
    #[arg(long, value_name = "TEXT", value_parser = args::filled)]
    idea: Option<String>,
    /// The idea, from a file, or - for standard input
    #[arg(long, value_name = "FILE")]
    idea_file: Option<PathBuf>,
    /// Have the `planner` role add order, criteria and paths to the list. No item may be lost or reworded
    #[arg(long, conflicts_with_all = ["idea", "idea_file"])]
    refine: bool,
    /// Where the planner runs [default: the multiplexer that you are in, else tmux]
    #[arg(long, ignore_case = true, value_parser = args::word::<Mux>())]
    mux: Option<Mux>,
    /// Write the plan here, and show its waves [default: print it; from a planner, a new plan.yaml]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl Show {
    pub fn run(self, cx: &Context) -> Outcome {
        let full = |file: &Path| files::resolved(&cx.env.cwd.join(file));
        let out = self.out.as_deref().map(full);
        if out.is_some()
            && [&self.source.path, &self.idea_file].iter().any(|given| given.as_deref().map(full) == out)
        {
            return Err(
                Problem::usage("--out would overwrite the file that is being read").hint("name another")
            );
        }
        let (read, is_by_planner) = match self.source.read(cx)? {
            Some(read) if self.refine && !read.plan.tasks.is_empty() => {
                (Read { plan: self.ask_planner(cx, Subject::List(&read.plan))?, ..read }, true)
            }
            Some(read) => (read, false),
            None => {
                let made = self.ask_planner(cx, Subject::Idea(&self.read_idea()?))?;
                let plan = Plan { checks: self.source.check.clone(), ..made };
                (Read { plan, origin: None, files: BTreeSet::new(), account: Vec::new() }, true)
            }
        };
        let names =
            ["plan.yaml".to_owned()].into_iter().chain((2..).map(|number| format!("plan-{number}.yaml")));
        let unused = || names.map(PathBuf::from).find(|name| !full(name).exists());
        let out = self.out.or_else(|| is_by_planner.then(unused).flatten());
        let waves = read
            .plan
            .waves()
            .map_err(|refusal| Problem::failed("bad-plan", refusal).hint("correct that in the source"))?;
        let comments: String = read.account.iter().map(|line| format!("# {}\n", clip(line, 400))).collect();
        let yaml = || comments.clone() + &inert(&read.plan.yaml());
        let Some(out) = out else {
            return match cx.out.format {
                Format::Json => cx.show(View::text(read.plan.document(), String::new()).verbatim()),
                _ => cx.out.write(yaml().as_bytes()),
            };
        };
        let is_json = out.extension().is_some_and(|ending| ending == "json");
        let text = if is_json { format!("{:#}\n", read.plan.document()) } else { yaml() };
        outside::write_through(&full(&out), text.as_bytes())?;
        let list = List {
            name: "waves",
            columns: vec![Column::new("wave"), Column::new("tasks").elastic()],
            rows: waves
                .iter()
                .zip(1..)
                .map(|(ids, number)| vec![Cell::of(number), Cell::of(some(ids, 20))])
                .collect(),
            summary: format!(
                "{} in {}, written to {}",
                count(read.plan.tasks.len(), "task"),
                count(waves.len(), "wave"),
                out.display()
            ),
        };
        cx.show(View::rows(
            list,
            serde_json::json!({"file": out, "tasks": read.plan.tasks.len(), "waves": waves}),
        ))?;
        cx.out.hint(format!("read it, then: fleet run {}", quoted(&out.to_string_lossy())));
        Ok(())
    }

    fn read_idea(&self) -> Result<String, Problem> {
        let idea = match &self.idea_file {
            Some(file) => args::read_text(file, "idea", MAX_BODY / 4)?,
            None => self.idea.clone().unwrap_or_default(),
        };
        args::filled(&idea).map_err(|_| Problem::usage("the idea is empty"))?;
        Ok(idea)
    }

    fn ask_planner(&self, cx: &Context, subject: Subject) -> Result<Plan, Problem> {
        let (roster, here) = (cx.open()?, Checkout::require(&cx.env.cwd)?);
        let by = roster.accountable_caller(&cx.env)?.require_party()?;
        let mux = self.mux.unwrap_or(cx.env.usual_mux());
        let planner = Planner::new(
            roster,
            Project::around(&here, &cx.env.cwd, by.id.is_council()),
            cx.settings()?,
            by,
            mux,
        )?;
        let venue = Venue { mux, repository: here.repository(), environment: &environment::all() };
        dispatching::require_ready(cx, &preflight::examine(&[(Role::Developer, &planner.spec)], venue))?;
        let (interrupt, progress) = (cx.catch_interrupt()?, cx.out.progress());
        let tell = |news: News| match news {
            News::Started(planner) => {
                progress.line(Tone::Plain, &format!("{planner} is reading the repository"))
            }
            News::Faults(faults) => progress.line(Tone::Notice, &format!("sent back: {}", some(faults, 5))),
            News::Asking(planner, what) => {
                progress.line(Tone::Bad, &format!("needs you: {planner} {what}; see `fleet needs`"))
            }
        };
        Ok(environment::launching(&cx.env, |context| Ok(planner.plan(subject, context, &interrupt, &tell)))??)
    }
}
