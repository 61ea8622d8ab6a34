//! The report as one page that needs no other file, and runs no script.

use std::collections::BTreeMap;

use super::timeline::{Span, Work};
use super::{Report, Row, joined};
use crate::base::name::Word;
use crate::base::text::{clip, commas, count, inert, sentence};
use crate::base::time::{Time, roughly};
use crate::flags::Unnoticed;
use crate::git::Checkout;
use crate::team::Task;

/// How much of one task's diff is shown.
const DIFF_BYTES: usize = 200 << 10;

/// The whole page.
pub fn html(report: &Report) -> String {
    let (team, repository) = (&report.team, super::repository(&report.team));
    let need = |need: &crate::status::needs::Need| {
        format!("<div class=need><p>{}</p><code>{}</code></div>", text(&need.question), text(&need.answer))
    };
    let needs: String = report.needs.iter().map(need).collect();
    let tasks: String =
        report.by_urgency().into_iter().map(|(each, row)| task(each, row, repository.as_ref())).collect();
    format!(
        "<!doctype html><html lang=en><meta charset=utf-8><meta name=viewport content='width=device-width, initial-scale=1'>\n\
         <meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <title>{id}</title><style>\n{}</style>\n<p class=quiet>{id}: {}</p><h1>{}</h1>\n{}{needs}{}\n<p class=totals>{}</p>\
         <h2>Timeline</h2>{}\n<h2>Tasks</h2>\n{tasks}</html>\n",
        include_str!("page.css"),
        text(&clip(&team.charter.mission, 300)),
        text(&report.headline()),
        if needs.is_empty() { "" } else { "<h2>Needs you</h2>" },
        to_read(report),
        text(&[report.totals(), report.notes()].concat().join("\n")),
        timeline(report),
        id = team.id(),
    )
}

fn text(words: &str) -> String {
    html_escape::encode_quoted_attribute(&inert(words)).into_owned()
}

fn to_read(report: &Report) -> String {
    let Some(lead) = report.lead() else { return String::new() };
    let mut items = String::new();
    for (task, reasons) in report.to_read() {
        let (id, title) = (text(task.id().as_str()), text(&clip(&task.spec.title, 300)));
        let why = text(&sentence(&joined(&reasons)));
        items += &format!("<li><a href='#task-{id}'><b>{id}</b> {title}</a><p class=notice>{why}</p>\n");
    }
    format!("<h2>{}</h2><ul>{items}</ul>", text(&lead))
}

fn timeline(report: &Report) -> String {
    let (start, whole) = (report.team.charter.formed_at, report.length.as_secs_f64().max(0.001));
    let share = |at: Time| (100.0 * start.age(at).as_secs_f64() / whole).min(100.0);
    let mut lanes: BTreeMap<&str, Vec<&Span>> = BTreeMap::new();
    for span in &report.timeline.spans {
        lanes.entry(span.seat.as_str()).or_default().push(span);
    }
    let bar = |span: &Span| {
        let (left, width, task) =
            (share(span.start), share(span.end) - share(span.start), text(span.task.as_str()));
        let label = if width > 4.0 && span.work != Work::Checking { task.as_str() } else { "" };
        let title = format!("{task}: {}, {}", span.work, roughly(span.length()));
        format!(
            "<i class={} style='left:{left:.2}%;width:{width:.2}%' title='{title}'>{label}</i>",
            span.work
        )
    };
    let lane = |(seat, mut spans): (&str, Vec<&Span>)| {
        // A check is drawn over the turn that it is part of.
        spans.sort_by_key(|span| span.work == Work::Checking);
        format!(
            "<div class=lane>{}<div class=track>{}</div></div>\n",
            text(seat),
            spans.into_iter().map(bar).collect::<String>()
        )
    };
    let key: String = Work::ALL.iter().map(|work| format!("<i class={work}></i>{work}")).collect();
    let began = start.to_string().replace('T', " ");
    format!(
        "{}<div class=axis><span>{began:.16} UTC</span><span>{} later</span></div><p class=key>{key} out a limit</p>",
        lanes.into_iter().map(lane).collect::<String>(),
        roughly(report.length),
    )
}

fn task(task: &Task, row: &Row, repository: Option<&Checkout>) -> String {
    let tone = row.fate.is_good().map_or("notice", |is_good| if is_good { "good" } else { "bad" });
    let worked = (row.turns.attempts > 0)
        .then(|| [count(row.turns.attempts as usize, "attempt"), roughly(row.turns.time)]);
    let grade = task.evidence().map(|evidence| evidence.grade.to_string()).unwrap_or_default();
    let facts = [grade, row.change(), row.who()]
        .into_iter()
        .chain(worked.into_iter().flatten())
        .chain([row.usage.brief()]);
    let remarks: String =
        row.remarks.iter().map(|remark| format!("<span class=notice>{}</span>", text(remark))).collect();
    let findings = task
        .review
        .iter()
        .flat_map(|review| &review.findings)
        .map(|each| format!("{}: {}", each.severity, each.finding));
    let verdict = task.review.iter().map(|review| {
        format!("{} {}.", review.by.handle, if review.rejected { "sent it back" } else { "passed it" })
    });
    let sections = [
        (
            "Asked for",
            task.spec
                .description
                .iter()
                .chain(&task.spec.criteria)
                .chain(&task.orders)
                .cloned()
                .collect::<Vec<_>>(),
        ),
        (
            "The developer's summary",
            task.submission.iter().map(|work| work.handoff.clone()).collect::<Vec<_>>(),
        ),
        (
            "The evidence",
            task.evidence().map(|evidence| sentence(&evidence.to_string())).into_iter().collect(),
        ),
        ("The review", verdict.chain(findings).collect()),
    ];
    let sections = sections.into_iter().filter(|(_, lines)| !lines.is_empty());
    format!(
        "<details><summary><b class={tone}>{}</b><span><b>{id}</b> {}</span><span class=facts>{}</span>{remarks}</summary><div id=task-{id}>{}{}</div></details>\n",
        row.fate,
        text(&clip(&task.spec.title, 300)),
        text(&commas(facts.filter(|fact| !fact.is_empty()))),
        sections
            .map(|(name, lines)| format!("<h3>{name}</h3><p>{}</p>", text(&lines.join("\n"))))
            .collect::<String>(),
        repository.and_then(|repository| diff(task, repository)).unwrap_or_default(),
        id = text(task.id().as_str()),
    )
}

fn diff(task: &Task, repository: &Checkout) -> Option<String> {
    let (base, commit) = task.change()?;
    let options = ["--no-color", "--no-ext-diff", "--no-prefix", "--no-relative", "--function-context"];
    let unnoticed = task.evidence().map_or(&[][..], |evidence| &evidence.unnoticed);
    // A fault may be in a changed function, away from its changed lines.
    let options = &options[..options.len() - usize::from(unnoticed.is_empty())];
    let whole = repository.diff(base, commit, options).text().ok()?;
    let shown = &whole[..whole.floor_char_boundary(DIFF_BYTES)];
    let rest = (shown.len() < whole.len())
        .then(|| format!("<p class=quiet>The rest: fleet diff {}</p>", text(task.id().as_str())));
    Some(format!("<h3>The change</h3><pre>{}</pre>{}", marked(shown, unnoticed), rest.unwrap_or_default()))
}

/// `diff` in colours, with a note at each line where a fault went `unnoticed`.
fn marked(diff: &str, unnoticed: &[Unnoticed]) -> String {
    let (mut page, mut path, mut next) = (String::new(), "", None);
    for line in diff.lines() {
        let mut number = None;
        match line.as_bytes() {
            [b'd', ..] => next = None,
            [b'+', ..] if next.is_none() => path = line.trim_start_matches("+++ ").trim_end(),
            [b'@', ..] => {
                next =
                    line.split('+').nth(1).and_then(|new| new.split([',', ' ']).next()?.parse::<usize>().ok())
            }
            [b'+' | b' ', ..] => (number, next) = (next, next.map(|next| next + 1)),
            _ => {}
        }
        let shown = match line.as_bytes() {
            [b'+', ..] => format!("<span class=added>{}</span>", text(line)),
            [b'-', ..] => format!("<span class=removed>{}</span>", text(line)),
            _ => text(line),
        };
        let here = unnoticed.iter().filter(|fault| fault.path == path && Some(fault.line) == number);
        let notes: String = here.map(|fault| format!("<em>{}</em>", fault.what())).collect();
        page += &if notes.is_empty() { shown + "\n" } else { format!("<mark>{shown}{notes}</mark>") };
    }
    page
}
