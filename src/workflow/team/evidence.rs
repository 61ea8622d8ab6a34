//! Looking up the evidence that a finding cites. The excerpt is ours, never the reviewer's.

use std::io::Read;

use super::TeamSession;
use crate::base::name::digest;
use crate::base::text::{clip, inert, tail};
use crate::checks::Receipts;
use crate::git::{Checkout, Commit};
use crate::team::findings::{Citation, Evidence, Finding};
use crate::team::{Status, Task, Team, plan};

const LINES: usize = 5;
const LINE_CHARS: usize = 300;

/// Gives each finding its evidence, or the reason why it has none.
pub fn attach(session: &TeamSession, team: &Team, task: &Task, findings: &mut [Finding]) {
    if findings.iter().all(|finding| finding.citation.is_none()) {
        return;
    }
    let repository = team
        .charter
        .repository
        .as_deref()
        .and_then(Checkout::open_repository)
        .or_else(|| Checkout::find(&session.env.cwd));
    let commits =
        repository.as_ref().map(|repository| under_review(team, task, repository)).unwrap_or_default();
    for finding in findings {
        let found = match (&finding.citation, &repository) {
            (None, _) => continue,
            (Some(Citation::File(path)), _) => from_file(session, path),
            (Some(Citation::Flag(number)), _) => from_flag(task, number),
            (Some(_), None) => Err("the team's repository cannot be opened".to_owned()),
            (Some(Citation::Receipt(id)), Some(repository)) => {
                from_receipt(session, id, repository, &commits)
            }
            (Some(Citation::At(place)), Some(repository)) => from_commit(place, repository, &commits)
                .or_else(|why| from_base(place, repository, team, task, &commits).map_err(|_| why)),
            (Some(Citation::Deleted(place)), Some(repository)) => {
                from_base(place, repository, team, task, &commits)
            }
        };
        match found {
            Ok(evidence) => finding.evidence = Some(evidence),
            Err(why) => finding.downgraded = finding.is_fault().then_some(why),
        }
    }
}

/// The pinned commit. For the final review: every task's, and the head where they were merged.
fn under_review(team: &Team, task: &Task, repository: &Checkout) -> Vec<Commit> {
    let pinned = |task: &Task| task.submission.as_ref().map(|work| work.commit.clone());
    if !task.id().is_final() {
        return pinned(task).into_iter().collect::<Vec<_>>();
    }
    let mut commits: Vec<Commit> =
        team.work().filter(|task| task.status == Status::Complete).filter_map(pinned).collect();
    let holds_all = |head: &Commit| {
        commits.iter().all(|commit| repository.ahead_behind(commit, head).is_ok_and(|(ahead, _)| ahead == 0))
    };
    let head = team.run_config.as_ref().map_or("HEAD".to_owned(), |run| format!("refs/heads/{}", run.target));
    let merged = repository.resolve(&head).ok().flatten().filter(holds_all);
    commits.extend(merged);
    commits.reverse();
    commits
}

fn from_receipt(
    session: &TeamSession,
    id: &str,
    repository: &Checkout,
    commits: &[Commit],
) -> Result<Evidence, String> {
    let receipts = Receipts::of(session.teams.roster.hub);
    let receipt = id
        .parse()
        .ok()
        .and_then(|id| receipts.get(&id).ok()?)
        .ok_or_else(|| format!("there is no receipt {}", clip(id, 40)))?;
    if !commits
        .iter()
        .any(|commit| repository.content_of(commit).is_ok_and(|content| content == receipt.content))
    {
        return Err(format!("receipt {} is not for the submitted content", receipt.id));
    }
    let log = receipts.log(&receipt).map_err(|error| error.to_string())?;
    let failing = receipt.tests.as_ref().map(|tests| tests.failing()).filter(|failing| !failing.is_empty());
    Ok(excerpt(failing.unwrap_or_else(|| tail(&log, LINES)).lines().take(4 * LINES)))
}

fn from_flag(task: &Task, number: &str) -> Result<Evidence, String> {
    let raised = task.flags().find(|raised| number.trim().parse() == Ok(raised.number));
    let raised = raised.ok_or_else(|| format!("{} has no flag {}", task.id(), clip(number, 20)))?;
    Ok(excerpt([raised.flag.to_string().as_str()].into_iter()))
}

/// Lines of the commit that the work was built on, one of which at least the work has taken away.
fn from_base(
    place: &str,
    repository: &Checkout,
    team: &Team,
    task: &Task,
    commits: &[Commit],
) -> Result<Evidence, String> {
    let run = team.run_config.as_ref().map(|run| &run.start);
    let began = run.or(team.charter.start.as_ref().map(|start| &start.commit));
    let base = task.change_summary().map(|change_summary| &change_summary.base).or(began);
    let (path, _) = lines_at(place);
    let found = base.and_then(|base| {
        let old = repository.file_at(base, path)?;
        let new = commits.first().and_then(|commit| repository.file_at(commit, path)).unwrap_or_default();
        let times = |text: &str, line: &str| text.lines().filter(|each| *each == line).count();
        let is_gone = |line: &&str| times(&new, line) < times(&old, line);
        quoted(&old, place).filter(|lines| lines.iter().any(is_gone)).map(|lines| excerpt(lines.into_iter()))
    });
    found.ok_or_else(|| format!("the change deleted nothing at {}", clip(place, 200)))
}

/// The path in `place`, and its first and last line.
fn lines_at(place: &str) -> (&str, (usize, usize)) {
    let range = |lines: &str| {
        let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
        first.trim().parse::<usize>().ok().zip(last.trim().parse::<usize>().ok())
    };
    let numbered = place.rsplit_once(':').and_then(|(path, lines)| Some((path, range(lines)?)));
    let (path, lines) = numbered.unwrap_or((place, (1, LINES)));
    (path.trim_start_matches("./"), lines)
}

/// The lines of `text` that `place` names, if there are any.
fn quoted<'t>(text: &'t str, place: &str) -> Option<Vec<&'t str>> {
    let (_, (first, last)) = lines_at(place);
    let wanted = last.checked_sub(first)?.min(LINES - 1) + 1;
    Some(text.lines().skip(first.checked_sub(1)?).take(wanted).collect::<Vec<_>>())
        .filter(|lines| !lines.is_empty())
}

fn from_commit(place: &str, repository: &Checkout, commits: &[Commit]) -> Result<Evidence, String> {
    let quote = |commit: &Commit| {
        Some(excerpt(quoted(&repository.file_at(commit, lines_at(place).0)?, place)?.into_iter()))
    };
    commits
        .iter()
        .find_map(quote)
        .ok_or_else(|| format!("the submitted commit has nothing at {}", clip(place, 200)))
}

/// A file, such as a screenshot, is kept with the team, since the reviewer's copy may go.
fn from_file(session: &TeamSession, path: &str) -> Result<Evidence, String> {
    let file = session.env.cwd.join(path);
    let mut bytes = Vec::new();
    let read = file
        .is_file()
        .then(|| std::fs::File::open(&file)?.take(plan::MAX_FILE as u64 + 1).read_to_end(&mut bytes));
    if !matches!(read, Some(Ok(1..=plan::MAX_FILE))) {
        return Err(format!(
            "{} is not a readable file of 1 byte to {} MiB",
            clip(path, 200),
            plan::MAX_FILE >> 20
        ));
    }
    let bytes = crate::base::secrets::mask(&bytes);
    let hash = digest(&bytes);
    let kept = session.teams.evidence(&session.id, &hash);
    session.teams.roster.hub.replace(&kept, &bytes).map_err(|error| error.to_string())?;
    Ok(Evidence { excerpt: format!("{} bytes, kept as {}", bytes.len(), kept.display()), hash })
}

fn excerpt<'l>(lines: impl Iterator<Item = &'l str>) -> Evidence {
    let excerpt = lines
        .map(|line| inert(&line.chars().take(LINE_CHARS).collect::<String>()))
        .collect::<Vec<_>>()
        .join("\n");
    Evidence { hash: digest(&excerpt), excerpt }
}
