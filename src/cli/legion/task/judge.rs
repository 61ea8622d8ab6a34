//! `legion task submit` and `review`.

use std::path::PathBuf;

use crate::cli::{Context, Outcome, Problem, args, views};
use crate::evidence::{ReceiptId, Receipts, Stream};
use crate::ops::team::{TeamSession, submit};
use crate::team::plan::MAX_FILE;
use crate::team::{Judgement, Refusal, Status, TaskId, Verdict, findings};

const FINDINGS: &str = "\
A findings file:
  - finding: Login returns 500 for an empty password
    severity: error             # error | warning | suggestion | attestation
    origin: code                # code | spec | intent | defer
    evidence: {at: \"src/login.rs:10-14\"}   # or {receipt: ID}, or {file: shot.png}
    avoid: Unwrapping the form field

An error or a warning whose evidence cannot be found is downgraded to a suggestion.";

#[derive(clap::Args)]
pub struct Submit {
    /// The task
    id: TaskId,
    /// What you did, for the reviewer and whoever comes next
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, required_unless_present = "handoff")]
    summary: Option<String>,
    /// The same from a file, or - for standard input
    #[arg(long, value_name = "FILE", conflicts_with = "summary")]
    handoff: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(after_help = FINDINGS)]
pub struct Review {
    /// The task
    id: TaskId,
    /// block sends it back; the others pass it if its score is high enough
    #[arg(long, ignore_case = true, value_parser = args::word::<Verdict>())]
    verdict: Verdict,
    /// The commit that you read. If another has been submitted since, the review is refused
    #[arg(long, value_name = "ID")]
    commit: Option<String>,
    /// A file of findings, or - for standard input
    #[arg(long, value_name = "FILE")]
    findings: Option<PathBuf>,
    /// The number of a criterion that is not met. Each needs an error finding
    #[arg(long, value_name = "N", value_delimiter = ',')]
    unmet: Vec<usize>,
    /// As the tester: the receipt that shows a criterion to be met
    #[arg(long, value_name = "N=RECEIPT", value_parser = traced)]
    trace: Vec<(usize, ReceiptId)>,
}

fn traced(text: &str) -> Result<(usize, ReceiptId), &'static str> {
    let parse = |(number, id): (&str, &str)| number.trim().parse().ok().zip(id.trim().parse().ok());
    text.split_once('=')
        .and_then(parse)
        .ok_or("give a criterion's number and a receipt's id, as in 1=R-19b56c0e3a1-4f09c4")
}

impl Submit {
    pub fn run(self, cx: &Context, session: &TeamSession) -> Outcome {
        let handoff = match &self.handoff {
            Some(file) => args::read_text(file, "handoff", crate::base::MAX_BODY)?,
            None => self.summary.unwrap_or_default(),
        };
        let mut receipts = Vec::new();
        let mut ends_a_line = true;
        let submitted = submit::submit(session, &self.id, handoff, &mut receipts, &mut |_, bytes| {
            cx.out.relay(Stream::Err, bytes);
            ends_a_line = bytes.ends_with(b"\n");
        });
        cx.out.relay(Stream::Err, if ends_a_line { b"" } else { b"\n" });
        if submitted.is_err() && !receipts.is_empty() {
            cx.show(views::receipt::list(Receipts::of(&cx.hub), &receipts, |_| None))?;
        }
        let team = submitted?.team;
        match team.task(&self.id).filter(|task| task.status == Status::Locked) {
            Some(task) => {
                let echo = Refusal::Echo { task: task.id().clone() };
                views::team::refused(cx, session.ask(&team), views::team::task(&team, task, true), echo)
            }
            None => super::show(cx, session, &team, &self.id),
        }
    }
}

impl Review {
    pub fn run(self, cx: &Context, session: &TeamSession) -> Outcome {
        let read = |file: &PathBuf| {
            let bad = |cause| {
                Problem::failed("bad-findings", format!("{}: {cause}", file.display()))
                    .hint("`legion task review --help` shows the format")
            };
            findings::parse(&args::read_text(file, "findings", MAX_FILE)?).map_err(bad)
        };
        let findings = self.findings.as_ref().map(read).transpose()?.unwrap_or_default();
        let judgement = Judgement {
            task: self.id.clone(),
            verdict: self.verdict,
            findings,
            unmet: self.unmet,
            pinned: None,
            trace: Vec::new(),
        };
        let team = session.review(judgement, self.commit.as_deref(), &self.trace)?.team;
        let findings = team
            .task(&self.id)
            .into_iter()
            .flat_map(|task| &task.review)
            .flat_map(|review| review.findings.iter().zip(1..));
        for (why, number) in
            findings.filter_map(|(finding, number)| Some((finding.downgraded.as_ref()?, number)))
        {
            cx.out.warn(format!("finding {number} was downgraded to a suggestion, as {why}"));
        }
        super::show(cx, session, &team, &self.id)
    }
}
