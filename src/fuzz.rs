//! Mutated input for everything that we parse ourselves. None may panic, and what parses must be usable.
//!
//! The runs are seeded and short. `scripts/fuzz` makes long ones, from new seeds.

use std::path::Path;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::base::name::Word;
use crate::base::shell::Script;
use crate::crew::tune;
use crate::decision::{guard, posture};
use crate::governor::{State, Step};
use crate::harness::agent::Agent;
use crate::harness::{Harness, Tool};
use crate::hook::replay::Replay;
use crate::hub::Hub;
use crate::hub::settings::{Layers, Settings};
use crate::team::plan;
use crate::team::store::{Teams, audit};
use crate::team::text::{card, envelope, next};
use crate::unit::{Party, Posture, Roster};
use crate::workflow::team::findings;

const SPLICES: [&str; 28] = [
    "",
    "\n",
    "\r\n",
    "\0",
    "é",
    "\u{feff}",
    "\u{2028}",
    "---\n",
    ": ",
    " #",
    "- ",
    "&a ",
    "*a",
    "<<: ",
    "'",
    "\"",
    "\\",
    "$(",
    "`",
    "<<EOF\n",
    "&&",
    "|",
    "{",
    "]",
    " -",
    "=",
    "18446744073709551616",
    "eval ",
];

fn config() -> ProptestConfig {
    let asked = ProptestConfig::default();
    let rng_seed = if asked.rng_seed == RngSeed::Random { RngSeed::Fixed(9) } else { asked.rng_seed };
    ProptestConfig { rng_seed, failure_persistence: None, ..asked }
}

fn fixtures(dir: &str, ending: &str) -> Vec<String> {
    let files = walkdir::WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join(dir))
        .sort_by_file_name()
        .into_iter()
        .flatten();
    files
        .filter(|file| file.path().to_string_lossy().ends_with(ending))
        .map(|file| std::fs::read_to_string(file.path()).unwrap())
        .collect()
}

/// One of `samples`, with pieces cut out, and syntax or a copy of another piece put in.
fn mutated(samples: Vec<String>) -> impl Strategy<Value = String> {
    let edit = (any::<Index>(), 0..12usize, select(&SPLICES[..]), any::<Option<Index>>());
    (select(samples), proptest::collection::vec(edit, 0..6)).prop_map(|(mut text, edits)| {
        for (at, length, splice, copy) in edits {
            let piece = |at: Index, length| {
                text.floor_char_boundary(at.index(text.len() + 1))
                    ..text.floor_char_boundary(at.index(text.len() + 1) + length)
            };
            let range = piece(at, length);
            let new = copy.map_or(splice, |from| &text[piece(from, 3 * length)]).to_owned();
            text.replace_range(range, &new);
        }
        text
    })
}

/// One of `samples` as JSON lines, with some values changed but still well formed.
fn reshaped(samples: Vec<String>) -> impl Strategy<Value = Vec<Value>> {
    fn places(value: &Value, path: String, all: &mut Vec<String>) {
        for (key, inner) in value.as_object().into_iter().flatten() {
            places(inner, format!("{path}/{key}"), all);
        }
        for (at, inner) in value.as_array().into_iter().flatten().enumerate() {
            places(inner, format!("{path}/{at}"), all);
        }
        all.push(path);
    }
    (select(samples), proptest::collection::vec(any::<(Index, Index)>(), 1..5)).prop_map(|(text, edits)| {
        let mut whole: Value =
            serde_json::Deserializer::from_str(&text).into_iter::<Value>().map(Result::unwrap).collect();
        for (at, pick) in edits {
            let mut all = Vec::new();
            places(&whole, String::new(), &mut all);
            let place = at.get(&all[..all.len() - 1]);
            // What has the same key elsewhere is the likeliest to be accepted, and to make no sense.
            let like = all
                .iter()
                .filter(|other| other.rsplit('/').next() == place.rsplit('/').next())
                .take(8)
                .filter_map(|other| whole.pointer(other).cloned());
            let choices: Vec<Value> = like
                .chain([
                    json!(null),
                    json!(0),
                    json!(u32::MAX),
                    json!(i32::MIN),
                    json!(u64::MAX),
                    json!("é\n"),
                    json!([]),
                ])
                .collect();
            if let Some(value) = whole.pointer_mut(place) {
                *value = pick.get(&choices).clone();
            }
        }
        whole.as_array().unwrap().clone()
    })
}

fn commands() -> Vec<String> {
    let samples = [
        "cd a && FOO=1 env -u LEGION_UNIT -C b git -C c push --force origin +HEAD:main; gh pr merge 1",
        "sh -c 'eval \"cargo test | tail\"' >log 2>&1 & (sudo -u x npm publish) || sed -n 1,5p f",
        "legion --space x mail send --body-file - <<'EOF'\n$(a) `b`\nEOF\nlegion verify -- python -m pytest",
        "for f in $(ls); do timeout -s9 3 xargs -I{} git branch -D \"$f\"; done; git pull . a:b",
    ];
    samples.map(str::to_owned).into()
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn hook_payloads(payloads in reshaped(fixtures("tests/fixtures/payloads", ".json"))) {
        let mut state = State::default();
        for harness in Harness::ALL {
            let event = harness.dialect().event(&payloads[0]);
            let Some(step) = event.and_then(|event| Step::of(&event, &Tool::Shell(String::new()))) else { continue };
            state.observe(&step, || step.exit, || None);
            prop_assert!(state.judge().is_none_or(|said| said.text().lines().count() == 2));
        }
    }

    #[test]
    fn transcripts(lines in reshaped(fixtures("tests/fixtures/transcripts", ".jsonl"))) {
        let mut replay = Replay::new(&Settings::default());
        let taken = lines.iter().filter(|line| replay.take(&line.to_string()).is_ok()).count();
        prop_assert!(replay.finish().0 <= taken as u64);
    }

    #[test]
    fn shell_commands(command in mutated(commands())) {
        let script = Script::read(&command);
        let needed = guard::scopes(&script, &guard::Ground { cwd: Path::new("/nowhere"), home: None, settings: &Settings::default(), is_a_target: &|_, _| false });
        // What a governing agent may run never needs a decision, and is no edit.
        prop_assert!(posture::objection(Posture::Govern, Some(&script)).is_some() || (needed.is_empty() && !script.edits()));
        let step: Step = serde_json::from_value(json!({"kind": "shell", "tool": "", "args": command, "result": command})).unwrap();
        let mut state = State::default();
        state.registered.push(command);
        state.observe(&step, || None, || None);
    }

    #[test]
    fn front_matter(text in mutated([fixtures("agents", ".md"), fixtures("tests/fixtures/hub-1", "envelope.md")].concat().iter().map(|text| text.chars().take(250).collect()).collect())) {
        envelope::check::faults(&text);
        if let Some(tuned) = tune::rewrite(&text, &[("model", json!("a: #b")), ("description", Value::Null)]) {
            let [before, after] = [&text, &tuned].map(|text| Agent::parse(crate::base::text::without_bom(text), None));
            prop_assert_eq!(after.as_ref().unwrap().model.as_deref(), Some("a: #b"));
            prop_assert!(before.is_err() || before.unwrap().instructions == after.unwrap().instructions);
        }
    }

    #[test]
    fn plans_findings_and_settings(text in mutated([fixtures("examples", ".yaml"), vec![
        "- {finding: a, severity: error, origin: code, contract: 1, evidence: {at: 'x:1-2'}}\n- finding: b\n  severity: warning\n".into(),
        "checks: [a, b]\ngovernor:\n  mode: steer\n  history: yes\nrun.deadline: 4h\n".into(),
    ]].concat())) {
        let said = [plan::Plan::parse(&text).err(), findings::parse(&text).err(), Layers::default().overlay("f".into(), &text).err().map(|error| error.to_string())];
        prop_assert!(said.iter().flatten().all(|why| !why.is_empty()));
    }

    #[test]
    fn journals(lines in reshaped(fixtures("tests/fixtures/hub-1", "journal.jsonl"))) {
        let dir = tempfile::tempdir().unwrap();
        let (hub, id) = (Hub::at(dir.path().into()), "TM-1".parse().unwrap());
        let teams = Teams::of(Roster::of(&hub));
        std::fs::create_dir_all(teams.file(&id, "")).unwrap();
        std::fs::write(teams.file(&id, "journal.jsonl"), lines.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
        let _ = audit::audit(teams, &id);
        match teams.load(&id) {
            Err(error) => prop_assert!(error.to_string().contains("line "), "{}", error),
            Ok(team) => for team in team.iter() {
                prop_assert!(card::card(team, &Party::council()).len() <= 1400 && !next::commands(team, &Party::council()).is_empty());
                drop((envelope::render(team, None), plan::task_list(team), plan::unfinished(team), crate::team::rules::stages::due(team)));
                for task in team.tasks.iter() {
                    card::evidence(team, task);
                }
                if let Some(run) = &team.governance {
                    crate::team::text::governed::last(team, run, &Default::default());
                }
            },
        }
    }
}
