//! `fleet report`.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::steer::Which;
use crate::base::name::Word;
use crate::base::text::{clip, some};
use crate::base::time::roughly;
use crate::cli::output::{Cell, Column, Format, Line, List, Tone, View};
use crate::cli::{Context, Outcome, environment, views};
use crate::hub::outside;
use crate::results::TestId;
use crate::status::report::{self, Fate, Report, Row, Stage};
use crate::team::Task;

#[derive(clap::Args)]
pub struct Show {
    /// Also write it as one web page, with a timeline and each task's diff and review
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    which: Which,
}

impl Show {
    pub fn run(self, cx: &Context) -> Outcome {
        let session = self.which.overseen(cx)?;
        let report = Report::of(session.teams, &session.id)?;
        if let Some(file) = &self.html {
            outside::write_through(
                &environment::absolute(file)?,
                &crate::base::secrets::mask(report::html(&report).as_bytes()),
            )?;
        }
        show(cx, &report)?;
        if let Some(file) = &self.html {
            cx.out.hint(format!("open {} in a browser", file.display()));
        }
        Ok(())
    }
}

/// What needs the person, a row for each task, what deserves a look, and the totals.
pub fn show(cx: &Context, report: &Report) -> Outcome {
    if cx.out.format == Format::Json {
        return cx.show(View::text(json(report), String::new()));
    }
    let plain = |tone, text: String| vec![(tone, text)];
    let needs = report.needs.iter().flat_map(|need| views::need::lines(need, cx.out.width()));
    cx.show(View::aside(
        "headline",
        [plain(Tone::Strong, report.headline())].into_iter().chain(needs).collect(),
    ))?;
    // A drawing's lines are cut at the terminal's edge.
    let width = cx.out.width().unwrap_or(usize::MAX);
    let remark = |task: &Task, remark: &str| -> Vec<Line> {
        let label = format!("{}: ", task.id());
        let lines = textwrap::wrap(remark, width.saturating_sub(label.len()).max(20));
        let labels = std::iter::once(label.clone()).chain(std::iter::repeat(" ".repeat(label.len())));
        labels
            .zip(lines)
            .map(|(label, line)| vec![(Tone::Strong, label), (Tone::Notice, line.into_owned())])
            .collect()
    };
    let lead = report.lead().unwrap_or_default();
    let lead = textwrap::wrap(&lead, width.max(20)).into_iter().filter(|line| !line.is_empty());
    // In a language that is not parsed, every task has much the same reason.
    let (ungraded, others): (Vec<_>, Vec<_>) = report
        .to_read()
        .into_iter()
        .partition(|(_, reasons)| matches!(reasons[..], [ref only] if only.is_unparsed()));
    let together = (ungraded.len() > 2).then(|| {
        let ids: Vec<_> = ungraded.iter().map(|(task, _)| task.id()).collect();
        format!("{}: unknown, as faults cannot be made in their kind of file", some(&ids, 30))
    });
    let apart = others.iter().chain(ungraded.iter().filter(|_| together.is_none()));
    let to_read = apart.flat_map(|(task, reasons)| remark(task, &report::joined(reasons))).chain(
        together
            .iter()
            .flat_map(|text| textwrap::wrap(text, width.max(20)))
            .map(|line| plain(Tone::Notice, line.into_owned())),
    );
    cx.show(View::aside(
        "read",
        lead.map(|line| plain(Tone::Strong, line.into_owned())).chain(to_read).collect(),
    ))?;
    let tasks = report.by_urgency();
    let columns = vec![
        Column::new("task"),
        Column::new("title").elastic(),
        Column::new("outcome"),
        Column::new("evidence"),
        Column::new("change").expendable(1),
        Column::new("built / reviewed").expendable(3).elastic(),
        Column::new("tries").expendable(2),
        Column::new("time").expendable(2),
        Column::new("tokens").expendable(4),
        Column::new("cost"),
    ];
    let rows = tasks.iter().map(|(task, row)| cells(task, row)).collect();
    cx.show(View::list(List { name: "tasks", columns, rows, summary: report.totals().join("\n") }))?;
    let pull = |task: &Task| {
        Some(vec![
            (Tone::Strong, format!("{} ", task.id())),
            (Tone::Plain, task.open_pull()?.address.to_string()),
        ])
    };
    let remarks: Vec<Line> = tasks
        .iter()
        .flat_map(|(task, row)| {
            pull(task).into_iter().chain(row.remarks.iter().flat_map(|each| remark(task, each)))
        })
        .chain(
            report
                .notes()
                .iter()
                .flat_map(|note| textwrap::wrap(note, width.max(20)))
                .map(|line| plain(Tone::Notice, line.into_owned())),
        )
        .collect();
    cx.show(View::aside("remarks", remarks))?;
    if let Some(first) = report.team.backlog.first() {
        cx.out.hint(format!("to adopt a follow-up: fleet add --requested {}", first.id()));
    }
    Ok(())
}

fn cells(task: &Task, row: &Row) -> Vec<Cell> {
    let tone =
        row.fate.is_good().map_or(Tone::Notice, |is_good| if is_good { Tone::Good } else { Tone::Bad });
    vec![
        Cell::of(task.id()).tone(Tone::Strong),
        Cell::of(clip(&task.spec.title, 60)),
        Cell::of(row.fate).tone(tone),
        views::team::grade(task.evidence()),
        Cell::of(row.change()),
        Cell::of(row.who()),
        Cell::of(row.turns.attempts),
        Cell::of(roughly(row.turns.time)),
        Cell::of(row.usage.tokens()),
        views::usage::cost(&row.usage),
    ]
}

fn json(report: &Report) -> Value {
    let names = |tests: &[TestId]| tests.iter().map(TestId::to_string).collect::<Value>();
    let task = |(task, row): (&Task, &Row)| {
        json!({
            "id": task.id(),
            "title": task.spec.title,
            "status": if row.fate == Fate::Undone { json!(row.fate) } else { json!(task.status) },
            "outcome": row.fate,
            "commit": row.commit,
            "pullRequest": task.pull.as_ref().map(|pull| &pull.address),
            "files": row.stat.map(|stat| stat.0),
            "insertions": row.stat.map(|stat| stat.1),
            "deletions": row.stat.map(|stat| stat.2),
            "builtBy": row.turns.builders,
            "testsWrittenBy": row.turns.testers,
            "reviewedBy": row.turns.reviewers,
            "attempts": row.turns.attempts,
            "seconds": row.turns.time.as_secs(),
            "usage": row.usage,
            "flags": task.flags().map(views::team::flag_json).collect::<Value>(),
            "evidence": task.evidence().map(|evidence| evidence.grade),
            "grading": task.evidence().map(views::team::grading_json),
            "remarks": row.remarks,
            "resolved": task.resolved,
            "refused": {"calls": row.refused.calls, "commonest": row.refused.commonest},
        })
    };
    json!({
        "team": report.team.id(),
        "status": report.team.status(),
        "needs": report.needs.iter().map(views::need::json).collect::<Value>(),
        "read": report.to_read().iter().map(|(task, reasons)| json!({"id": task.id(), "reasons": reasons.iter().map(ToString::to_string).collect::<Value>()})).collect::<Value>(),
        "tasks": report.tasks().map(task).collect::<Value>(),
        "followUps": report.team.backlog.iter().map(|note| json!({"id": note.id(), "by": note.by.handle, "text": note.text})).collect::<Value>(),
        "oldFailures": names(&report.suite.old_failures),
        "fixedFailures": names(&report.suite.fixed),
        "newFailures": names(&report.suite.new_failures),
        "flaky": names(&report.suite.flaky),
        "usage": report.usage,
        "seconds": report.length.as_secs(),
        "secondsLost": report.lost.as_secs(),
        "time": Stage::ALL.iter().map(|stage| (stage.to_string(), json!(report.time.stages.get(stage).map_or(0, |time| time.as_secs())))).collect::<serde_json::Map<_, _>>(),
        "advice": report.time.advice.map(|(setting, saving)| json!({"setting": setting, "seconds": saving.as_secs()})),
    })
}
