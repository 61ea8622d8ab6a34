//! Runs that the last release left unfinished: this build reads them, audits them and finishes them.

use serde_json::Value;

use crate::support::{World, column, fixture, text};

/// A world with the release's plans and workers.
fn world() -> World {
    let w = World::new();
    w.sh(&format!("cp {0}/*.yaml {0}/*.sh ..", fixture("released").display()));
    w
}

/// What each command that reads the hub prints, with the programs on `path`.
fn readings(w: &World, path: &str) -> Vec<(String, Value)> {
    let read = |line: &str| w.cmd("env").args(line).env("PATH", path).json();
    let lists =
        ["who --all", "team list", "decision list", "receipt list", "gov runs", "inbox", "mail thread login"];
    let mut lines: Vec<_> = lists.map(|list| format!("legion {list}")).into();
    lines.push("fleet needs".into());
    for unit in column(&read("legion who --all"), "id") {
        lines.extend(["unit history", "inbox --limit 0 --owner"].map(|line| format!("legion {line} {unit}")));
    }
    for team in column(&read("legion team list"), "id") {
        let tasks = column(&read(&format!("legion task list --team {team}")), "id");
        let own = ["team show", "team log", "team audit", "trail list"].map(String::from);
        let all = own.into_iter().chain(tasks.iter().map(|task| format!("task show {task}")));
        lines.extend(all.map(|line| format!("legion {line} --team {team}")));
    }
    lines.push(format!("legion gov status {}", text(&read("legion gov runs")[0]["id"])));
    lines.into_iter().map(|line| (line.clone(), read(&line))).collect()
}

/// The keys whose text is a sentence of ours, which may be reworded.
const SENTENCES: [&str; 4] = ["question", "answer", "reason", "event"];
/// The keys that are null where the release has false, as the changelog says.
const NULLABLE: [&str; 2] = ["trailUpdated", "echoCheckRun"];

/// Each place where `new`, the value of `key`, lacks what `old` has. It may have more keys.
fn losses(key: &str, new: &Value, old: &Value) -> Vec<String> {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => old
            .iter()
            .flat_map(|(key, old)| {
                new.get(key).map_or(vec![format!("{key} is gone")], |new| losses(key, new, old))
            })
            .collect(),
        (Value::Array(new), Value::Array(old)) if new.len() == old.len() => {
            new.iter().zip(old).flat_map(|(new, old)| losses(key, new, old)).collect()
        }
        (Value::String(_), Value::String(old)) if SENTENCES.contains(&key) && old.contains(' ') => Vec::new(),
        (Value::Null, Value::Bool(false)) if NULLABLE.contains(&key) => Vec::new(),
        _ if new == old => Vec::new(),
        _ => vec![format!("{key} was {old}, and is {new}")],
    }
}

fn finish_the_runs(w: &World) {
    w.sh("touch ../mended");
    let teams = w.cmd("legion team list").json();
    let run = |name: &str| {
        let mut all = teams.as_array().unwrap().iter();
        all.find(|team| text(&team["mission"]) == format!("A {name} run")).map(|team| text(&team["id"]))
    };
    let (plain, governed) = (run("plain").unwrap(), run("governed").unwrap());
    for need in column(&w.cmd("fleet needs").json(), "id").iter().filter(|id| id.starts_with("D-")) {
        w.cmd("fleet decide --approve").arg(need).ok();
    }
    w.cmd("legion team resume").arg(&plain).ok();
    w.cmd("legion gov budget --dispatches 20 --team").arg(&governed).ok();
    for (name, team) in
        [("plain", plain), ("governed", governed)].into_iter().chain(run("steered").map(|id| ("steered", id)))
    {
        let result = w.cmd(&format!("fleet run ../{name}.yaml --resume")).json();
        assert_eq!((text(&result["team"]), text(&result["status"])), (team.clone(), "dissolved".into()));
        w.cmd("legion team audit").arg(team).ok();
    }
    let landed = w.sh("git ls-tree --name-only plain | xargs; git ls-tree --name-only governed | xargs");
    assert_eq!(landed, "P1 P2 readme\nG1 readme");
    if run("steered").is_some() {
        assert_eq!(w.sh("git ls-tree --name-only steered | xargs"), "S2 S3 S4 readme");
    }
    w.cmd("legion doctor").ok();
}

#[test]
fn the_runs_in_each_stored_hub_are_finished() {
    for release in ["227babb", "b985103"] {
        let w = world();
        let released = fixture("released").join(release);
        w.sh(&format!("cp -RP {} ../hub; chmod 700 ../hub", released.join("hub").display()));
        w.sh(&format!(
            "git fetch -qu {} '+refs/*:refs/*'; git reset -q --hard",
            released.join("shop.bundle").display()
        ));
        readings(&w, &w.path());
        finish_the_runs(&w);
    }
}

#[test]
#[ignore = "needs a build of the release: run scripts/check-compat"]
fn a_hub_that_the_release_makes_reads_the_same_and_its_runs_are_finished() {
    let w = world();
    let old_path = format!("{}:{}", std::env::var("RELEASED_PROGRAMS").unwrap(), w.path());
    w.cmd("sh ../make-hub.sh").env("PATH", &old_path).ok();
    let mut lost = Vec::new();
    for ((line, old), (_, new)) in readings(&w, &old_path).into_iter().zip(readings(&w, &w.path())) {
        lost.extend(losses("", &new, &old).into_iter().map(|loss| format!("{line}: {loss}")));
    }
    assert!(lost.is_empty(), "{}", lost.join("\n"));
    finish_the_runs(&w);
}
