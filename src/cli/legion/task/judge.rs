//! `legion task submit` and `review`.

use std::path::PathBuf;

use super::finding::Findings;
use crate::checks::{ReceiptId, Receipts};
use crate::cli::legion::checks;
use crate::cli::output::Format;
use crate::cli::{Context, Outcome, Problem, args, views};
use crate::team::plan::MAX_FILE;
use crate::team::{Command, Judgement, Refusal, Status, TaskId, Verdict};
use crate::workflow::team::{TeamSession, findings, submit};

const FINDINGS: &str = "\
For example:
  legion task review T1 --verdict block --finding 'An empty password gives 500' --at src/login.rs:10-14

A findings file:
  - finding: Login returns 500 for an empty password
    severity: error             # error | warning | suggestion | attestation
    origin: code                # code | spec | intent | defer
    evidence: {at: \"src/login.rs:10-14\"}   # or deleted, receipt, flag or file
    avoid: Unwrapping the form field

An error whose evidence cannot be taken is refused. Such a warning is downgraded to a suggestion.";

#[derive(clap::Args)]
pub struct Submit {
    /// The task
    id: TaskId,
    /// What you did, for the reviewer and whoever comes next
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, required_unless_present_any = ["handoff", "no_change"])]
    summary: Option<String>,
    /// The summary, from a file, or - for standard input
    #[arg(long, value_name = "FILE", conflicts_with = "summary")]
    handoff: Option<PathBuf>,
    /// Why the task is done though you have changed nothing
    #[arg(long, value_name = "REASON", allow_hyphen_values = true, value_parser = args::filled)]
    no_change: Option<String>,
}

#[derive(clap::Args)]
#[command(after_help = FINDINGS)]
pub struct Review {
    /// The task
    id: TaskId,
    /// block sends it back; the others pass it if its score is high enough
    #[arg(long, ignore_case = true, value_parser = args::word::<Verdict>(), required_unless_present = "accept")]
    verdict: Option<Verdict>,
    /// The commit that you read. If another has been submitted since, the review is refused
    #[arg(long, value_name = "ID", requires = "verdict")]
    commit: Option<String>,
    /// A file of findings, or - for standard input
    #[arg(long, value_name = "FILE", requires = "verdict")]
    findings: Option<PathBuf>,
    /// The number of a criterion that is not met. Each needs an error finding
    #[arg(long, value_name = "N", value_delimiter = ',', requires = "verdict")]
    unmet: Vec<usize>,
    /// As the tester: the receipt that shows a criterion to be met
    #[arg(long, value_name = "N=RECEIPT", value_parser = traced, requires = "verdict")]
    trace: Vec<(usize, ReceiptId)>,
    /// Accept a flag, for a reason that the Council will read. The Council gives no verdict with it
    #[arg(long, value_name = "N=REASON", value_parser = accepted)]
    accept: Vec<(usize, String)>,
    #[command(flatten)]
    given: Findings,
}

fn numbered<T: std::str::FromStr>(text: &str) -> Option<(usize, T)> {
    let (number, rest) = text.split_once('=').filter(|(_, rest)| !rest.trim().is_empty())?;
    number.trim().parse().ok().zip(rest.trim().parse().ok())
}

fn traced(text: &str) -> Result<(usize, ReceiptId), &'static str> {
    numbered(text).ok_or("give a criterion's number and a receipt's id, as in 1=R-19b56c0e3a1-4f09c4")
}

fn accepted(text: &str) -> Result<(usize, String), &'static str> {
    numbered(text).ok_or("give a flag's number and your reason, as in 1='The task asks for the new format'")
}

impl Submit {
    pub fn run(self, cx: &Context, session: &TeamSession) -> Outcome {
        let handoff = match &self.handoff {
            Some(file) => args::read_text(file, "handoff", crate::base::MAX_BODY)?,
            None => self.summary.or_else(|| self.no_change.clone()).unwrap_or_default(),
        };
        let work = (self.id.to_string(), handoff.clone(), self.no_change.clone());
        if let Some(outcome) = checks::hand_over(cx, session, Some(work), None, false) {
            return outcome;
        }
        let mut receipts = Vec::new();
        let submitted = submit::submit(session, &self.id, handoff, self.no_change, &mut receipts);
        if let Some(failed) = receipts.last().filter(|receipt| !receipt.passed()) {
            checks::show_failure(cx, failed)?;
        }
        if submitted.is_err() && !receipts.is_empty() && cx.out.format == Format::Json {
            cx.show(views::receipt::list(Receipts::of(&cx.hub), &receipts, |_| None))?;
        }
        let team = submitted?.team;
        match team.named_task(&self.id).ok() {
            Some(task) if task.status == Status::Locked => {
                let echo = Refusal::Echo { task: task.id().clone() };
                views::team::refused(cx, session.context(&team), views::team::task(&team, task, true), echo)
            }
            Some(task) if task.holds_a_secret() => {
                let flags = task.open_flags().map(|raised| (raised.number, raised.flag.clone())).collect();
                for remedy in task.open_flags().filter_map(|raised| raised.flag.remedy()) {
                    cx.out.hint(remedy);
                }
                let refusal = if task.awaits_acceptance() {
                    Refusal::FlagsReferred { task: task.id().clone() }
                } else {
                    Refusal::FlagsOpen { task: task.id().clone(), flags }
                };
                views::team::refused(
                    cx,
                    session.context(&team),
                    views::team::task(&team, task, true),
                    refusal,
                )
            }
            task => {
                for raised in task.iter().flat_map(|task| task.open_flags()) {
                    cx.out.warn(raised);
                }
                super::show_outcome(cx, session, &team, &self.id)
            }
        }
    }
}

impl Review {
    pub fn run(self, cx: &Context, session: &TeamSession) -> Outcome {
        let Some(verdict) = self.verdict else {
            let changed =
                session.run(Command::AcceptFlags { task: self.id.clone(), accepts: self.accept })?;
            return super::show(cx, session, &changed.team, &self.id);
        };
        let read = |file: &PathBuf| {
            let bad = |cause| {
                Problem::failed("bad-findings", format!("{}: {cause}", file.display()))
                    .hint("`legion task review --help` shows the format")
            };
            findings::parse(&args::read_text(file, "findings", MAX_FILE)?).map_err(bad)
        };
        let mut findings = self.findings.as_ref().map(read).transpose()?.unwrap_or_default();
        findings.extend(self.given.under(verdict, &self.unmet));
        let judgement = Judgement {
            task: self.id.clone(),
            verdict,
            findings,
            unmet: self.unmet,
            pinned: None,
            trace: Vec::new(),
            accepts: self.accept,
        };
        let team = session.review(judgement, self.commit.as_deref(), &self.trace)?.team;
        let (ctx, task) = (session.context(&team), team.named_task(&self.id).ok());
        if let Some(task) = task.filter(|task| task.awaits_acceptance()) {
            let referred = Refusal::FlagsReferred { task: task.id().clone() };
            return views::team::refused(
                cx,
                ctx,
                views::team::task(&team, task, ctx.sees_work(task)),
                referred,
            );
        }
        let findings =
            task.iter().flat_map(|task| &task.review).flat_map(|review| review.findings.iter().zip(1..));
        for (why, number) in
            findings.filter_map(|(finding, number)| Some((finding.downgraded.as_ref()?, number)))
        {
            cx.out.warn(format!("finding {number} was downgraded to a suggestion, as {why}"));
        }
        super::show_outcome(cx, session, &team, &self.id)
    }
}
