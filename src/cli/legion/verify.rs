//! `legion verify` and `legion receipt`.

use std::time::Duration;

use serde_json::Value;

use super::team::Which;
use crate::base::name::Word;
use crate::base::text::{command_line, tail};
use crate::checks::{Check, Judge, Receipt, Receipts, Stream, Verifier};
use crate::cli::output::{Cell, Format, View};
use crate::cli::views::message::with;
use crate::cli::views::{self};
use crate::cli::{Context, Outcome, Problem, args};
use crate::git::{Checkout, Content};
use crate::results::Tests;
use crate::ship::ShipError;
use crate::team::{Charter, TaskId};
use crate::workflow::WorkflowError;
use crate::workflow::team::TeamSession;
use crate::workflow::team::under_review::{self, UnderReview};
use crate::worktree::scratch::Scratch;
use crate::worktree::{Project, Refresh, Setup};

#[derive(clap::Args)]
pub struct Verify {
    /// End a command after this long, such as 90s [default: the `checkTimeout` setting]
    #[arg(long, value_name = "TIME", value_parser = args::duration)]
    timeout: Option<Duration>,
    /// First bring the lock files up to date and run the project's set-up, as after adding a dependency
    #[arg(long, conflicts_with = "command")]
    setup: bool,
    /// Run it on this task's submitted commit [default for a reviewer: the task that waits for you]
    #[arg(long, value_name = "ID", conflicts_with = "setup")]
    task: Option<TaskId>,
    #[command(flatten)]
    which: Which,
    /// The command; one word is given to the shell as it is [default: your task's checks]
    #[arg(last = true, value_name = "CMD")]
    command: Vec<String>,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the newest receipts, oldest first
    List {
        /// How many; 0 is all
        #[arg(long, value_name = "N", default_value_t = 50)]
        limit: usize,
    },
    /// Show a receipt, with its failing tests or else the end of its log
    Show {
        /// The receipt's id
        id: String,
        /// Show this many lines of the log; 0 is all [default: 40]
        #[arg(long, value_name = "N")]
        lines: Option<usize>,
    },
}

/// A task that the caller is judging.
struct Submitted<'h> {
    /// A worktree at its commit, unless the caller's own is.
    scratch: Option<Scratch<'h>>,
    checks: Vec<String>,
}

/// The checks to run.
struct Wanted {
    checks: Vec<String>,
    /// That of the team which they come from.
    charter: Option<Charter>,
    /// In a run, the content of the target that the worktree is built on.
    built_on: Option<Content>,
}

impl Verify {
    pub fn run(self, cx: &Context) -> Outcome {
        let roster = cx.open()?;
        let checkout = Checkout::require(&cx.env.cwd)?;
        if let Some(outcome) = self.through_launcher(cx, &checkout) {
            return outcome;
        }
        let submitted = self.submitted(cx, &checkout)?;
        let scratch = submitted.as_ref().and_then(|task| task.scratch.as_ref());
        let checkout = scratch.map_or(&checkout, |scratch| &scratch.checkout);
        let Wanted { checks, charter, built_on } =
            self.checks(cx, checkout, submitted.as_ref().map(|task| task.checks.clone()))?;
        let folder = charter.as_ref().map(|charter| charter.folder.clone().unwrap_or_default());
        let folder = folder.unwrap_or_else(|| Project::around(checkout, &cx.env.cwd, false).folder);
        let timeout = cx.settings()?.check_timeout;
        let caller = roster.accountable_caller(&cx.env)?;
        let unit = caller.require_party().ok();
        // A model pays for all that it reads. What a command of its own prints is what it asked for.
        let is_read_by_a_model =
            caller.unit().is_some_and(|unit| unit.is_an_agent() || unit.spawned.is_some());
        let is_brief = self.command.is_empty() && is_read_by_a_model;
        let verifier = Verifier::new(&cx.hub, checkout, unit, self.timeout.unwrap_or(timeout))?
            .in_folder(&folder)
            .confined(charter.as_ref().and_then(Charter::confinement));
        // With JSON, standard output is for the receipt alone.
        let json = cx.out.format == Format::Json;
        let mut show = |stream, bytes: &[u8]| {
            if !is_brief {
                cx.out.relay(if json { Stream::Err } else { stream }, bytes);
            }
        };
        let mut receipts = Vec::new();
        for check in &checks {
            let receipt = match &built_on {
                // Nothing is held against anybody here, so only what is on record of the target counts.
                Some(target) if charter.as_ref().is_some_and(|charter| charter.checks.contains(check)) => {
                    let (verifier, content) = (&verifier, &verifier.content()?);
                    let judge = Judge {
                        verifier,
                        content,
                        retries: false,
                        allows_old_failures: true,
                        on_retry: &|_| {},
                    };
                    let check = Check { target: Some(target), is_shared: true, ..Check::alone(check) };
                    judge.change(check, judge.first_run(check, &mut show)?)?
                }
                _ => verifier.run(check, &mut show)?,
            };
            if is_brief && !receipt.passed() {
                super::checks::show_failure(cx, &receipt)?;
            }
            cx.out.hint(format!("receipt {}: `{}` {}", receipt.id, receipt.command, receipt.outcome()));
            let interrupted = matches!(receipt.ending, crate::checks::Ending::Killed(_));
            receipts.push(receipt);
            if interrupted {
                break;
            }
        }
        if json {
            let mut each =
                receipts.iter().map(|receipt| views::receipt::json(Receipts::of(&cx.hub), receipt));
            cx.show(View::text(
                if self.command.is_empty() { each.collect() } else { each.next().unwrap_or_default() },
                String::new(),
            ))?;
        }
        match receipts.iter().map(Receipt::code).find(|code| *code != 0) {
            Some(code) => Err(Problem::quiet(u8::try_from(code).unwrap_or(1))),
            None => Ok(()),
        }
    }

    /// The task that the caller is judging, if it is judging one.
    fn submitted<'c>(&self, cx: &'c Context, here: &Checkout) -> Result<Option<Submitted<'c>>, Problem> {
        let session = match TeamSession::open(cx.open()?, &cx.env, self.which.team.as_deref()) {
            Err(_) if self.task.is_none() => return Ok(None),
            session => session?,
        };
        let team = session.teams.open(&session.id)?;
        let Some(UnderReview { task, commit }) =
            under_review::find(&session, &team, self.task.as_ref(), here)?
        else {
            return Ok(None);
        };
        let mut scratch = None;
        if here.resolve("HEAD")?.as_ref() != Some(&commit) {
            cx.out.hint(format!("this runs on {} at {}, in a temporary worktree", task.id(), commit.short()));
            scratch = Some(under_review::check_out(&session, &team, &commit)?);
        }
        Ok(Some(Submitted { scratch, checks: team.checks(task).cloned().collect() }))
    }

    /// Only a team's own checks, in the caller's own worktree, go that way.
    fn through_launcher(&self, cx: &Context, checkout: &Checkout) -> Option<Outcome> {
        (self.command.is_empty() && self.task.is_none()).then_some(())?;
        let session = TeamSession::open(cx.open().ok()?, &cx.env, self.which.team.as_deref()).ok()?;
        let is_home = Checkout::find(&session.caller.unit()?.cwd)?.root == checkout.root;
        is_home.then(|| super::checks::hand_over(cx, &session, None, self.timeout, self.setup))?
    }

    /// The command given; else the checks of the caller's task, or of its team, or of the settings.
    /// A team's come with its charter, which says where and how they run. Set-up is run first, if it is due.
    fn checks(
        &self,
        cx: &Context,
        checkout: &Checkout,
        of_task: Option<Vec<String>>,
    ) -> Result<Wanted, Problem> {
        let (mut charter, mut built_on) = (None, None);
        let checks = match &self.command[..] {
            [] => match TeamSession::open(cx.open()?, &cx.env, self.which.team.as_deref()) {
                Err(WorkflowError::NoTeam | WorkflowError::Unit(_)) if self.which.team.is_none() => {
                    let settings = cx.settings()?;
                    if self.setup {
                        Setup::of(&settings, checkout)
                            .refresh(checkout, Refresh::Everything)
                            .map_err(ShipError::from)?;
                    }
                    settings.checks
                }
                session => {
                    let session = session?;
                    let team = session.read()?;
                    session.refresh_setup(
                        &team,
                        checkout,
                        if self.setup { Refresh::Everything } else { Refresh::IfDue },
                    )?;
                    cx.flush_warnings();
                    charter = Some(team.charter.clone());
                    built_on = session.built_on(&team, checkout);
                    of_task.unwrap_or_else(|| team.checks_of(&session.by.id))
                }
            },
            [line] => vec![line.clone()],
            words => vec![command_line(words)],
        };
        if checks.iter().all(|check| check.trim().is_empty()) {
            return Err(Problem::failed("no-checks", "this project has no checks set")
                .hint("give one: legion verify -- CMD"));
        }
        Ok(Wanted { checks, charter, built_on })
    }
}

impl Command {
    pub fn run(self, cx: &Context) -> Outcome {
        cx.open()?;
        let store = Receipts::of(&cx.hub);
        let checkout = Checkout::find(&cx.env.cwd);
        let content = checkout
            .as_ref()
            .and_then(|checkout| Verifier::new(&cx.hub, checkout, None, Duration::ZERO).ok()?.content().ok());
        let here =
            |receipt: &Receipt| checkout.as_ref().is_some_and(|checkout| checkout.root == receipt.worktree);
        let fresh = |receipt: &Receipt| here(receipt).then_some(*content.as_ref()? == receipt.content);
        match self {
            Self::List { limit } => {
                let mut receipts: Vec<Receipt> = store.newest()?.take(args::limit(limit)).collect();
                receipts.reverse();
                cx.show(views::receipt::list(store, &receipts, fresh))
            }
            Self::Show { id, lines } => {
                let receipt = store.require(&id.parse()?)?;
                let log = tail(&store.log(&receipt)?, args::limit(lines.unwrap_or(40)));
                let each = |tests: Tests| {
                    tests.iter().map(|(test, status)| (test.to_string(), status.word().into())).collect()
                };
                let results = cx.out.if_json(|| {
                    store.tests(&receipt).map_or(Value::Null, |tests| Value::Object(each(tests)))
                });
                let failing =
                    receipt.tests.as_ref().filter(|tests| lines.is_none() && !tests.failing().is_empty());
                let json = with(
                    with(
                        with(views::receipt::json(store, &receipt), "fresh", fresh(&receipt)),
                        "results",
                        results,
                    ),
                    "output",
                    log.as_str(),
                );
                let head = vec![
                    ("id", Cell::of(&receipt.id)),
                    ("command", Cell::of(&receipt.command)),
                    ("outcome", Cell::of(receipt.outcome())),
                    ("tests", Cell::of(views::receipt::tally(&receipt))),
                    ("fresh", Cell::of(fresh(&receipt))),
                    ("unit", Cell::of(receipt.unit.as_ref().map(|unit| &unit.handle))),
                    ("commit", Cell::of(&receipt.commit)),
                    ("at", Cell::time(receipt.at)),
                    ("log", Cell::path(Some(&store.log_file(&receipt.id)))),
                ];
                cx.show(View::letters(
                    json,
                    vec![(head, if failing.is_some() { store.failure(&receipt)? } else { log })],
                ))
            }
        }
    }
}
