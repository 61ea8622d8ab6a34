//! The report as the body of a pull request. A code block keeps the agents' words from being read as Markdown.

use super::{Fate, Report, Row, joined};
use crate::base::text::{clip, commas, count, sentence};
use crate::team::{Task, TaskId};

/// The most that the forge takes. It counts characters, so as many bytes are safe.
const WHOLE: usize = 65_536;
/// The most bytes about the tasks.
const MOST: usize = 45_000;
const MOST_TO_READ: usize = 40;

/// For the whole run.
pub fn markdown(report: &Report) -> String {
    let task = |(task, row): (&Task, &Row)| {
        let head = format!("    {}: {}\n", task.id(), clip(&task.spec.title, 200));
        let lines = [commas([row.fate.to_string(), facts(task, row)].iter().filter(|part| !part.is_empty()))]
            .into_iter()
            .chain(row.remarks.clone());
        head + &lines.map(|line| format!("      {line}\n")).collect::<String>()
    };
    let tasks = report.by_urgency().into_iter().map(task).collect::<Vec<_>>().join("\n");
    let landed = report.tasks().filter(|(_, row)| row.fate == Fate::Landed);
    let closes: String = landed.map(|(task, _)| closing(task)).collect();
    let to_read = report.to_read().into_iter().take(MOST_TO_READ);
    let to_read =
        block(to_read.map(|(task, reasons)| format!("{}: {}", task.id(), clip(&joined(&reasons), 200))));
    let lead = [report.headline()].into_iter().chain(report.lead()).collect::<Vec<_>>().join(" ");
    let head =
        format!("{lead}\n\n{}", if to_read.is_empty() { to_read } else { to_read + "\nAll the tasks:\n\n" });
    let foot =
        format!("{}\n{}\n{closes}", block(report.notes().into_iter().take(20)), report.totals().join("\n"));
    fitted(&head, &tasks, &foot)
}

/// The three together, with the middle cut short first. Each commit closes its own issue, so even the end can be spared.
fn fitted(head: &str, middle: &str, foot: &str) -> String {
    let room = WHOLE.saturating_sub(head.len() + foot.len()).min(MOST);
    lines_within(&format!("{head}{}{foot}", lines_within(middle, room)), WHOLE).to_owned()
}

/// As many whole lines of `text` as `bytes` hold.
fn lines_within(text: &str, bytes: usize) -> &str {
    let start = &text[..text.floor_char_boundary(bytes)];
    if start.len() == text.len() { text } else { &start[..start.rfind('\n').map_or(0, |end| end + 1)] }
}

/// For one task.
pub fn markdown_of(report: &Report, id: &TaskId) -> String {
    let Some((task, row)) = report.tasks().find(|(task, _)| task.id() == id) else { return String::new() };
    let checks = report.team.checks(task).map(|check| format!("Passed: {}", clip(check, 200)));
    let criteria = task.spec.criteria.iter().map(|criterion| format!("Criterion: {}", clip(criterion, 300)));
    let handoff = task.submission.iter().flat_map(|work| work.handoff.lines()).map(|line| clip(line, 2000));
    let head = [format!("{id}: {}", clip(&task.spec.title, 200)), facts(task, row)]
        .into_iter()
        .chain(task.evidence().map(|evidence| sentence(&evidence.reason())))
        .chain(row.remarks.clone())
        .chain(checks);
    let text = block(head.chain([String::new()]).chain(handoff).chain([String::new()]).chain(criteria));
    format!("{}\n{}", text[..text.floor_char_boundary(MOST)].trim_end(), closing(task))
}

/// What deserves a look in one task, if anything does.
pub fn remarks_on(report: &Report, id: &TaskId) -> Option<String> {
    let (_, row) = report.tasks().find(|(task, row)| task.id() == id && !row.remarks.is_empty())?;
    Some(block(row.remarks.iter().cloned()))
}

fn facts(task: &Task, row: &Row) -> String {
    let evidence =
        task.evidence().map(|evidence| format!("evidence: {}", evidence.grade)).unwrap_or_default();
    let facts =
        [evidence, row.change(), row.who(), count(row.turns.attempts as usize, "attempt"), row.usage.brief()];
    commas(facts.into_iter().filter(|fact| !fact.is_empty()))
}

fn block(lines: impl Iterator<Item = String>) -> String {
    lines.map(|line| format!("    {line}\n")).collect()
}

fn closing(task: &Task) -> String {
    task.spec.issue.map(|number| format!("\nCloses #{number}\n")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_fits_however_many_issues_it_closes() {
        let tasks = "    A task with a long story\n".repeat(5000);
        let closes =
            |issues: usize| (0..issues).map(|n| format!("\nCloses #{}\n", 100_000 + n)).collect::<String>();
        let body = fitted(&"Read this\n".repeat(1000), &tasks, &closes(750));
        assert!(body.len() <= WHOLE && body.matches("Closes").count() == 750 && body.contains("long story"));
        assert!(fitted("Head\n", &tasks, &closes(9000)).len() <= WHOLE);
    }
}
