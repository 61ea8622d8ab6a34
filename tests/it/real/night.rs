//! Twelve tasks on three vendors, through all that goes wrong in a night.

use std::process::Child;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::Lab;
use crate::runs::PASS;
use crate::support::{Ran, text, within, write};

const SLOW: Duration = Duration::from_secs(420);
const SEATS: usize = 3;
/// The server's names for the vendors of Codex, Claude Code and Gemini CLI, with the end of each one's URL.
const OPENAI: (&str, &str) = ("Responses", "/responses");
const ANTHROPIC: (&str, &str) = ("Anthropic", "/messages");
const GOOGLE: (&str, &str) = ("Gemini", "GenerateContent");

impl Lab {
    /// Has a vendor fail for this many seconds, or with none once.
    fn trouble(&self, vendor: (&str, &str), error: &str, seconds: Option<u64>) {
        let mut step = json!({"error": error});
        if let Some(seconds) = seconds {
            step["until"] = json!(SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() + seconds);
        }
        write(&self.w.home.join(format!("scripts/{}.trouble", vendor.0)), step.to_string());
    }

    /// Has a vendor drop its next connection, and then be overloaded once.
    fn stumble(&self, vendor: (&str, &str)) {
        for error in ["drop", "overload"] {
            self.trouble(vendor, error, None);
            self.await_sh(&format!("test ! -e ../scripts/{}.trouble", vendor.0));
        }
    }

    #[track_caller]
    fn await_sh(&self, condition: &str) {
        within(SLOW, condition, || {
            self.w.sh(&format!("{condition} || {{ sleep 0.5; echo no; }}")).is_empty()
        });
    }

    #[track_caller]
    fn await_landing_by(&self, harness: &str) {
        let is_theirs = |task: &Value| {
            task["outcome"] == "landed" && task["builtBy"].as_array().unwrap().last().unwrap() == harness
        };
        within(SLOW, harness, || {
            let report: Value =
                serde_json::from_str(&self.w.sh("sleep 1; fleet report --format json")).unwrap();
            report["tasks"].as_array().unwrap().iter().any(is_theirs)
        });
    }

    fn refused(&self, vendor: (&str, &str), error: &str) -> usize {
        let is_one = |request: &&Value| {
            text(&request["path"]).ends_with(vendor.1) && request["step"]["error"] == error
        };
        self.log().iter().filter(is_one).count()
    }
}

fn plan(lab: &Lab) {
    let task = |n: usize| {
        let id = format!("PLAY-t{n}");
        // The fourth stays at work until its vendor is limited.
        let limited = lab.w.home.join(format!("scripts/{}.trouble", OPENAI.0));
        let wait = if n == 4 {
            format!("until [ -e {} ]; do sleep 0.1; done; ", limited.display())
        } else {
            String::new()
        };
        let commands = [
            format!("{wait}echo done >t{n}"),
            "git add -A".into(),
            "git commit -qm work".into(),
            format!("legion task submit {id} --summary Done"),
        ];
        lab.script(
            &format!("t{n}"),
            &commands.map(|command| json!({"shell": command})).into_iter().collect(),
        );
        // The second has the long check. The rest go in a line, so that each trouble finds work to meet.
        let after = if n == 1 { vec![] } else { vec![format!("PLAY-t{}", if n == 3 { 1 } else { n - 1 })] };
        let checks = if n == 2 {
            "[ -e $HOME/marks/slept ] || { sleep 300; touch $HOME/marks/slept; }"
        } else {
            "true"
        };
        json!({"id": id, "title": "Write a file", "depends_on": after, "checks": checks})
    };
    let developer = json!({"harness": "codex", "count": SEATS, "unattended": true, "fallback": [{"harness": "claude"}, {"harness": "gemini"}]});
    let roles = json!({"developer": developer, "reviewer": {"command": PASS}});
    write(
        &lab.w.home.join("plan.yaml"),
        json!({"roles": roles, "checks": "true", "tasks": (1..=12).map(task).collect::<Vec<_>>()})
            .to_string(),
    );
    lab.w.sh("mkdir ../marks; legion config set writable $HOME/marks");
    for setting in ["run.fallbackAfter 30s", "run.backoff 5s", "run.patience 20s", "run.checks 4"] {
        lab.w.cmd(&format!("legion config set {setting}")).ok();
    }
}

fn night(mux: &str) {
    let lab = Lab::new();
    let w = &lab.w;
    plan(&lab);
    if mux == "tmux" {
        lab.review_codexs_hooks();
    }
    let start = |flags: &str| -> Child {
        lab.cmd(&format!("fleet run ../plan.yaml --mux {mux} --format json {flags}")).start()
    };
    let mut dispatcher = start("");
    lab.stumble(OPENAI);
    if mux == "tmux" {
        w.kill_tmux("default");
    }
    lab.await_landing_by("codex");
    dispatcher.kill().unwrap();
    dispatcher.wait().unwrap();
    let dispatcher = start("--resume");

    // A ship may still be ending its turn when its task lands. It has been closed once its branch is gone.
    lab.await_sh("test -e t3 -a -z \"$(git branch --list 'legion/PLAY-t3-*')\"");
    lab.trouble(OPENAI, "usage", Some(240));
    lab.stumble(ANTHROPIC);
    lab.await_landing_by("claude");
    lab.trouble(ANTHROPIC, if mux == "tmux" { "overload" } else { "usage" }, Some(3600));
    lab.stumble(GOOGLE);
    lab.await_landing_by("gemini");
    lab.trouble(GOOGLE, "usage", Some(3600));

    let ran = Ran::of(dispatcher);
    println!("{}\n{}", w.team_log(), w.sh("fleet report --format table"));
    assert_eq!((ran.code, ran.json()["landed"].as_array().unwrap().len()), (Some(0), 12), "{ran:?}");
    w.assert_uncharged();
    assert!(w.home.join("marks/slept").exists());
    let report = w.cmd("fleet report").json();
    let tasks = report["tasks"].as_array().unwrap();
    // Only the ship that died with tmux has cost its task an attempt.
    let attempts: u64 = tasks.iter().map(|task| task["attempts"].as_u64().unwrap()).sum();
    assert!(attempts <= 12 + u64::from(mux == "tmux"), "{report}");
    assert_eq!(tasks[11]["builtBy"].as_array().unwrap().last().unwrap(), "codex", "{report}");
    // Each of the two ships that were at work may have met the limit, and nothing was sent after them.
    assert!((1..=2).contains(&lab.refused(OPENAI, "usage")));
    assert!(lab.refused(GOOGLE, "usage") > 0);
}

cases! {
    headless: night("headless");
    in_panes: night("tmux");
}
