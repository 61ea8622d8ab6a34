//! The board's panels, as lines of text. A panel with nothing to say has no lines, and is left out.

use unicode_width::UnicodeWidthStr;

use super::state::{Mode, State};
use crate::base::text::{clip, count, some};
use crate::base::time::Time;
use crate::cli::output::{Line, Tone};
use crate::cli::views;
use crate::status::missions::Mission;
use crate::status::needs::Kind;
use crate::status::overview::Overview;
use crate::team::{Status, Team};
use crate::unit::usage::Spent;

/// Below this many columns, a ship's row leaves out its commits and files.
const ROOMY: usize = 72;
const KEYS: [(&str, &str); 15] = [
    ("↑ ↓ j k", "choose a ship; also PgUp, PgDn, g and G"),
    ("enter", "jump to its pane"),
    ("m", "write it mail"),
    ("p", "pause or resume it"),
    ("t", "give its task an order"),
    ("h", "take it over, or hand it back"),
    ("d r", "show its task's diff; show the report"),
    ("n", "answer a question"),
    ("a x", "add a task; cancel one"),
    ("s", "stop a task, or all"),
    ("u", "undo a landed task"),
    ("z", "show only its screen"),
    ("?", "show this"),
    ("q", "quit"),
    ("", "↑2 commits ahead, ~3 files uncommitted, ✉1 unread"),
];

pub struct Panel {
    pub title: String,
    pub lines: Vec<Line>,
    /// The line that must be in view if not all fit.
    pub focus: usize,
}

fn panel(title: impl ToString, lines: impl IntoIterator<Item = Line>) -> Panel {
    Panel { title: title.to_string(), lines: lines.into_iter().collect(), focus: 0 }
}

fn padded(text: &str, width: usize) -> String {
    format!("{text}{} ", " ".repeat(width.saturating_sub(text.width())))
}

pub fn header(fleet: &Overview) -> Line {
    let waiting = fleet.ships.iter().filter(|ship| !ship.needs.is_empty()).count();
    let alarms = [
        (waiting, format!("  {waiting} waiting for you")),
        (fleet.questions.len(), format!("  {}", count(fleet.questions.len(), "question"))),
    ];
    let start = [(Tone::Strong, " fleet  ".to_owned()), (Tone::Plain, count(fleet.ships.len(), "ship"))];
    start
        .into_iter()
        .chain(alarms.into_iter().filter(|(number, _)| *number > 0).map(|(_, words)| (Tone::Bad, words)))
        .chain([(Tone::Quiet, format!("  {}", fleet.usage.values().copied().sum::<Spent>().brief()))])
        .collect()
}

pub fn footer(state: &State, width: usize) -> Line {
    let typing = |label: String, body: &str| {
        let hidden = body.chars().count().saturating_sub(width.saturating_sub(label.width() + 1));
        vec![(Tone::Strong, label), (Tone::Plain, body.chars().skip(hidden).chain(['▏']).collect())]
    };
    match &state.mode {
        Mode::Writing(to, body) => typing(format!(" to {}: ", clip(to.handle.as_str(), 20)), body),
        Mode::Asking(prompt, text) => typing(format!(" {}: ", prompt.label), text),
        Mode::Reading { .. } => vec![(Tone::Quiet, " ↑↓ scroll  any other key goes back".to_owned())],
        _ if !state.notice.is_empty() => vec![(Tone::Notice, format!(" {}", state.notice))],
        _ => vec![(Tone::Quiet, " ↑↓ choose  enter jump  t tell  d diff  ? help  q quit".to_owned())],
    }
}

/// A diff or the report, from `line` on.
pub fn reading(title: &str, text: &str, line: usize) -> Panel {
    let tone = |line: &str| match line.as_bytes() {
        [b'+', ..] => Tone::Good,
        [b'-', ..] => Tone::Bad,
        _ => Tone::Plain,
    };
    panel(title, text.lines().skip(line).take(200).map(|line| vec![(tone(line), line.replace('\t', "    "))]))
}

pub fn help() -> Panel {
    panel(
        "Keys",
        KEYS.map(|(key, what)| vec![(Tone::Strong, padded(key, 7)), (Tone::Plain, what.to_owned())]),
    )
}

pub fn ships(state: &State, width: usize) -> Panel {
    let (ships, selected) = (&state.fleet.ships, state.row());
    let widest = ships.iter().map(|ship| ship.unit.handle.as_str().width()).max().unwrap_or(0).min(width / 3);
    let spent = |ship: &Mission| state.fleet.usage.get(&ship.unit.id).map(Spent::brief).unwrap_or_default();
    let usage_width = ships.iter().map(|ship| spent(ship).len()).max().unwrap_or(0);
    let hosts = ships.iter().filter(|ship| ship.unit.remote.is_some());
    let host_width = hosts.map(|ship| ship.unit.place().width().clamp("local".len(), 12)).max();
    let row = |(index, ship): (usize, &Mission)| {
        let tally = |sign, number: Option<usize>| {
            number.filter(|number| *number > 0).map(|number| format!("{sign}{number}")).unwrap_or_default()
        };
        let mut line = vec![
            (Tone::Strong, if selected == Some(index) { "▸ " } else { "  " }.to_owned()),
            (
                if selected == Some(index) { Tone::Strong } else { Tone::Plain },
                padded(&clip(ship.unit.handle.as_str(), widest), widest),
            ),
            (views::unit::tone(ship.status), padded(&ship.status.to_string(), 8)),
        ];
        line.extend(host_width.map(|width| (Tone::Quiet, padded(&clip(ship.unit.place(), width), width))));
        if width >= ROOMY {
            line.extend([
                (Tone::Good, padded(&tally('↑', ship.git.ahead), 3)),
                (Tone::Notice, padded(&tally('~', ship.git.uncommitted), 3)),
            ]);
        }
        if usage_width > 0 && width >= ROOMY + usage_width {
            line.push((Tone::Quiet, padded(&spent(ship), usage_width)));
        }
        line.push((Tone::Notice, padded(&tally('✉', Some(ship.unread)), 3)));
        line.push(match &ship.task {
            _ if !ship.needs.is_empty() => (Tone::Bad, format!("! {}", ship.needs.join("; "))),
            Some(own) => (Tone::Plain, format!("{}: {}", own.task.id(), own.task.spec.title)),
            None => (Tone::Quiet, ship.branch().unwrap_or_default().to_owned()),
        });
        line
    };
    let none = ships
        .is_empty()
        .then(|| vec![(Tone::Quiet, "None yet: try `legion spawn --help`, or `fleet run`".to_owned())]);
    let title = selected.map_or("Ships".to_owned(), |row| format!("Ships {}/{}", row + 1, ships.len()));
    Panel { focus: selected.unwrap_or(0), ..panel(title, ships.iter().enumerate().map(row).chain(none)) }
}

pub fn questions(fleet: &Overview) -> Panel {
    let line = |need: &crate::status::needs::Need| {
        // What is wrong with a run has no answer but a command, which must not be cut off.
        let head =
            if need.kind == Kind::Team { format!("{}: it ", need.answer) } else { format!("{} ", need.id) };
        vec![
            (Tone::Strong, head),
            (Tone::Bad, clip(need.question.trim_start_matches(&need.id).trim_start(), 200)),
        ]
    };
    panel("For you: fleet needs", fleet.questions.iter().map(line))
}

/// The tasks of every team, by state, those that are stopped first.
pub fn tasks(fleet: &Overview) -> Panel {
    use Status::{
        Blocked, Complete, Deferred, InProgress, InReview, InTest, Locked, Passed, Pending, WritingTests,
    };
    let of_team = |team: &Team| {
        let heading = (fleet.teams.len() > 1).then(|| {
            vec![(Tone::Strong, format!("{} ", team.id())), (Tone::Quiet, clip(&team.charter.mission, 100))]
        });
        let states = [
            Locked,
            Blocked,
            WritingTests,
            InProgress,
            InReview,
            InTest,
            Passed,
            Pending,
            Complete,
            Deferred,
        ]
        .into_iter()
        .filter_map(|status| {
            let mark = |task| if team.is_unverified(task) { " (unverified)" } else { "" };
            let ids: Vec<String> = team
                .tasks
                .iter()
                .filter(|task| task.status == status)
                .map(|task| format!("{}{}", task.id(), mark(task)))
                .collect();
            ids.first()?;
            Some(vec![
                (views::team::tone(status), format!("{:11} {:>3}  ", status.to_string(), ids.len())),
                (Tone::Plain, some(&ids, 30)),
            ])
        });
        heading.into_iter().chain(states).collect::<Vec<_>>()
    };
    let title = match &fleet.teams[..] {
        [only] => format!("Tasks: {}", clip(&only.charter.mission, 60)),
        _ => "Tasks".to_owned(),
    };
    panel(title, fleet.teams.iter().flat_map(of_team))
}

pub fn landing(fleet: &Overview) -> Panel {
    let of_team = |team: &Team| {
        let halt = team
            .halted
            .as_ref()
            .map(|(why, _)| vec![(Tone::Bad, format!("halted: {}", clip(&why.to_string(), 200)))]);
        let target = team.run_config.as_ref().map(|run| format!(" for {}", run.target)).unwrap_or_default();
        let entries = team.work().filter_map(|task| {
            let (tone, standing) = match task.status {
                Status::Passed if team.is_open_for(task, None) => (Tone::Good, format!("queued{target}")),
                Status::Passed => (Tone::Plain, "waits for its phase".to_owned()),
                status if task.held.is_some() && !status.is_done() => {
                    (Tone::Bad, task.reason.as_ref().map_or("held".into(), |reason| reason.clipped(200)))
                }
                _ => return None,
            };
            Some(vec![
                (Tone::Strong, format!("{} ", task.id())),
                (Tone::Quiet, format!("{} ", task.submission.as_ref()?.commit.short())),
                (tone, standing),
            ])
        });
        halt.into_iter().chain(entries).collect::<Vec<_>>()
    };
    panel("Landing", fleet.teams.iter().flat_map(of_team))
}

pub fn runs(fleet: &Overview) -> impl Iterator<Item = Panel> {
    fleet.teams.iter().filter_map(|team| {
        Some(panel(
            format!("{}: {}", team.id(), team.run_status()),
            views::gov::glance(team, team.governance.as_ref()?),
        ))
    })
}

pub fn threads(fleet: &Overview) -> Panel {
    let line = |message: &crate::mail::Message| {
        vec![
            (Tone::Quiet, padded(message.sent_at.ago(Time::now()).trim_end_matches(" ago"), 3)),
            (
                Tone::Strong,
                format!("{} → {} ", message.sender(), clip(&views::message::recipients(message), 24)),
            ),
            (Tone::Plain, format!("│ {}", views::message::gist(message, 200))),
        ]
    };
    panel("Threads", fleet.threads.iter().take(8).map(line))
}

pub fn screen(state: &State) -> Panel {
    let lines: Vec<Line> =
        state.screen.trim_end().lines().map(|line| vec![(Tone::Plain, line.to_owned())]).collect();
    let title = state.ship().map(|ship| format!("Screen of {}", ship.unit.handle)).unwrap_or_default();
    let blank = (lines.is_empty() && state.ship().is_some())
        .then(|| vec![(Tone::Quiet, "Nothing to show".to_owned())]);
    Panel { focus: lines.len().saturating_sub(1), ..panel(title, lines.into_iter().chain(blank)) }
}
