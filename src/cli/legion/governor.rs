//! `legion governor`.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::base::text::{clip, count, without_bom};
use crate::cli::output::{Cell, Column, List, Tone, View, object};
use crate::cli::views::message::with;
use crate::cli::{Context, Outcome, args};
use crate::governor::lessons::{Lesson, Lessons};
use crate::governor::{Governor, Intervention, State};
use crate::hook::oversight;
use crate::hook::replay::Replay;
use crate::hub::settings::Settings;
use crate::unit::{Roster, Unit, authority};

/// As for a hook's payload.
const MAX_LINE: u64 = 16 << 20;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Show an agent's stall, score, checks and latest interventions
    Status(UnitFlag),
    /// Clear what the governor has noticed. A spawned unit cannot reset itself
    Reset(UnitFlag),
    /// List what has had to be escalated in this project
    Lessons,
    /// State the cause of a failure that three edits did not fix, so that you may edit again
    Diagnose {
        /// The root cause, in one sentence
        #[arg(long, value_name = "SENTENCE", allow_hyphen_values = true, value_parser = args::filled)]
        cause: String,
        /// What you will do differently
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = args::filled)]
        approach: String,
    },
    /// Say what the governor would have done in a recorded run
    #[command(
        after_help = r#"The file is a transcript of Claude Code or Codex, or else each line is a step: {"kind": "shell|edit|read|other", "tool": "Bash", "args": {"command": "ls"}, "path": null, "result": "…", "exit": 0}"#
    )]
    Replay {
        /// JSON lines, or - for standard input
        file: PathBuf,
    },
}

#[derive(clap::Args)]
pub struct UnitFlag {
    /// The unit [default: you]
    #[arg(value_name = "REF")]
    name: Option<String>,
}

impl Command {
    pub fn run(self, cx: &Context) -> Outcome {
        let roster = cx.open()?;
        let unit = match self {
            Self::Lessons => return lessons(cx),
            Self::Replay { file } => return replay(cx, &file),
            Self::Status(whose) => cx.subject(roster, whose.name.as_deref(), None)?,
            Self::Reset(whose) => {
                let caller = roster.accountable_caller(&cx.env)?;
                let unit = cx.subject(roster, whose.name.as_deref(), Some("reset the governor of"))?;
                if caller.unit().is_some_and(|own| own.id == unit.id) {
                    authority::require_unspawned(&caller, "reset its own governor")?;
                }
                let content = oversight::content(&unit);
                Governor::of(roster, &unit.id).update(|state| {
                    *state = State::default();
                    state.begin(content);
                })?;
                unit
            }
            Self::Diagnose { cause, approach } => {
                let unit = cx.subject(roster, None, None)?;
                let diagnosis = format!("Cause: {}\nApproach: {}", clip(&cause, 300), clip(&approach, 500));
                let (file, stall) =
                    Governor::of(roster, &unit.id).update(|state| state.diagnose(&diagnosis))?;
                if let Some(pattern) =
                    file.as_deref().map(|file| oversight::subject(&unit, file)).or(stall.as_deref())
                {
                    Lessons::of(&cx.hub, oversight::project(&unit)).explain(pattern, &diagnosis)?;
                }
                unit
            }
        };
        status(cx, roster, &unit)
    }
}

fn status(cx: &Context, roster: Roster, unit: &Unit) -> Outcome {
    let state = Governor::of(roster, &unit.id).peek();
    let checks = state.verification(oversight::content(unit));
    let fields = vec![
        ("unit", Cell::of(&unit.handle).tone(Tone::Strong)),
        ("mode", Cell::of(oversight::mode(roster, unit, &Settings::load(&cx.hub, unit.repository())?))),
        ("steps", Cell::of(state.steps)),
        ("stall", Cell::of(state.stall)),
        ("score", Cell::of(state.score())),
        ("continuations", Cell::of(state.continued)),
        ("tokens", Cell::of(roster.usage(unit).tokens())),
        (
            "checks",
            Cell::of(checks.iter().map(|(name, standing)| format!("{name}: {standing}")).collect::<Vec<_>>()),
        ),
        ("owesDiagnosis", Cell::of(&state.owes).tone(Tone::Bad)),
        ("diagnosis", Cell::prose(&state.diagnosis)),
    ];
    let json = with(
        object(&fields),
        "checks",
        checks.iter().map(|(name, standing)| json!({"check": name, "status": standing})).collect::<Value>(),
    );
    let view = View::record(fields).without_empty().with_json(with(json, "interventions", json!(state.log)));
    cx.show(view.with_note("interventions", state.log.iter().map(Intervention::line)))
}

fn lessons(cx: &Context) -> Outcome {
    let all = Lessons::of(&cx.hub, &cx.repository().unwrap_or_else(|_| cx.env.cwd.clone())).all();
    let row = |each: &Lesson| {
        vec![
            Cell::time(each.at),
            Cell::of(each.times),
            Cell::of(each.rule),
            Cell::of(&each.seen),
            Cell::of(&each.diagnosis),
        ]
    };
    let columns = vec![
        Column::new("at").expendable(2),
        Column::new("times"),
        Column::new("rule").expendable(3),
        Column::new("seen").elastic(),
        Column::new("diagnosis").elastic().expendable(1),
    ];
    cx.show(View::rows(
        List {
            name: "lessons",
            columns,
            rows: all.iter().map(row).collect(),
            summary: count(all.len(), "lesson"),
        },
        json!(all),
    ))
}

fn replay(cx: &Context, file: &Path) -> Outcome {
    let (mut source, mut replay) = (BufReader::new(args::open(file, "log")?), Replay::new(&cx.settings()?));
    for number in 1.. {
        let mut line = Vec::new();
        let mut read = || {
            let length = source.by_ref().take(MAX_LINE).read_until(b'\n', &mut line)?;
            if length as u64 == MAX_LINE { source.skip_until(b'\n').and(Ok(length)) } else { Ok(length) }
        };
        if read().map_err(|error| args::unreadable(file, "log", &error))? == 0 {
            break;
        }
        let line = String::from_utf8_lossy(&line);
        let line = without_bom(&line).trim();
        if !line.is_empty()
            && let Err(cause) = replay.take(line)
        {
            let cause = clip(&cause.to_string().replace("line 1 ", ""), 200);
            cx.out.warn(format!("{}: line {number} is no step: {cause}", file.display()));
        }
    }
    let (steps, said) = replay.finish();
    let row = |each: &Intervention| {
        vec![Cell::of(each.step), Cell::of(each.action), Cell::of(each.rule), Cell::of(&each.seen)]
    };
    let columns =
        vec![Column::new("step"), Column::new("action"), Column::new("rule"), Column::new("seen").elastic()];
    let summary = format!("{} in {}", count(said.len(), "intervention"), count(steps as usize, "step"));
    cx.show(View::rows(
        List { name: "interventions", columns, rows: said.iter().map(row).collect(), summary },
        json!({"steps": steps, "interventions": said}),
    ))
}
