//! Every writing command, killed at each of its fail points in turn, and then with each failing.
//!
//! What can be seen afterwards must be what could before the command, or after it. If it is not yet the
//! latter, running the command again must get there.

use serde_json::Value;

use crate::support::{World, text, until};

/// The fields that a user relies on, and that do not differ from run to run.
const FIELDS: [&str; 10] =
    ["handle", "status", "kind", "read", "fromHandle", "title", "owner", "holder", "loops", "passed"];

/// What no listing shows of a unit.
const RECORDS: &str = r#"grep -hoE '"(presence|posture)":"[a-z-]*"' ../hub/units/*/unit.json || true"#;

struct Sweep {
    w: World,
    readers: &'static [&'static str],
    /// One more listing to compare.
    also: Option<&'static str>,
    /// A command that finishes what was interrupted, where any command does not.
    tidy: Option<&'static str>,
}

impl Sweep {
    fn new(readers: &'static [&'static str]) -> Self {
        let w = World::new();
        w.register(&["ada", "bo"]);
        Self { w, readers, also: None, tidy: None }
    }

    fn seen(&self) -> String {
        let mut lines = vec![
            "legion who --all".to_owned(),
            "legion decision list".into(),
            "legion team list".into(),
            "legion task list".into(),
        ];
        lines.extend(self.also.map(String::from));
        lines.extend(self.readers.iter().map(|reader| format!("legion inbox --owner {reader}")));
        let describe = |line: &String| {
            let listed: Vec<Value> =
                serde_json::from_str(&self.w.cmd(line).args("--format json").run().stdout)
                    .unwrap_or_default();
            let fields = |item: &Value| {
                FIELDS.iter().filter_map(|key| Some(item.get(key)?.to_string())).collect::<Vec<_>>().join(" ")
            };
            let mut rows: Vec<String> = listed.iter().map(fields).collect();
            rows.sort();
            format!("{line}: {rows:?}\n")
        };
        let outside = "ls -A; git worktree list | wc -l; git status --short; cat ../hub/config.yaml .claude/settings.json .agents/agents/* .claude/skills/*/* 2>/dev/null || true";
        lines.iter().map(describe).collect::<String>() + &self.w.sh(outside) + &self.w.sh(RECORDS)
    }

    fn settled(&self, wanted: impl Fn(&str) -> bool) -> String {
        let (mut now, start) = (String::new(), std::time::Instant::now());
        until("the hub to settle", || {
            self.tidy.map(|line| self.w.cmd(line).run());
            now = self.seen();
            // Only a launcher goes on after its spawner.
            wanted(&now) || self.tidy.is_none() || start.elapsed().as_secs() > 20
        });
        now
    }

    fn atomic(&self, by: &str, line: &str) {
        self.each_point(by, line, true);
    }

    /// For a command of several steps, each of which stands by itself.
    fn resumable(&self, by: &str, line: &str) {
        self.each_point(by, line, false);
    }

    /// Leaves the world as the command does.
    fn each_point(&self, by: &str, line: &str, atomic: bool) {
        let (w, command) = (&self.w, || self.w.cmd(line).by(by));
        w.sh("cd; rm -rf saved old; mkdir saved old; cp -a hub shop* saved");
        let restore = |tag: &str| {
            w.cmd("sh -ec")
                .arg(format!("mkdir old/{tag}; mv hub shop* old/{tag}; cp -a saved/* ."))
                .dir(&w.home)
                .ok()
        };
        let before = self.seen();
        command().ok();
        let after = self.settled(|now| {
            !now.contains("\"starting")
                && now.matches("\"active").count() <= before.matches("\"active").count()
        });
        assert_ne!(before, after, "{line}");
        for hows in [["kill", "kill"], ["full", "io"]] {
            for place in 1.. {
                let plan = format!("{}:{place}", hows[place % 2]);
                restore(&plan);
                let ran = command().env("LEGION_FAIL", &plan).run();
                let context = format!("{line}, {plan}: {ran:?}");
                let now = self.settled(|now| !atomic || now == before || now == after);
                assert!(matches!(ran.code, None | Some(0 | 1 | 3)), "{context}");
                // A step that only tidies up may fail with a warning.
                let admitted = ran.code != Some(0) || (!atomic && ran.stderr.matches("warning").count() > 1);
                assert!(
                    now == after || (admitted && (!atomic || now == before)),
                    "{context}\nbefore: {before}\nnow: {now}\nafter: {after}"
                );
                if now != after {
                    command().run();
                    assert_eq!(self.settled(|now| now == after), after, "again after {context}");
                }
                if !ran.stderr.contains("fail point") {
                    assert!(place > 1, "{line} has no fail point");
                    break;
                }
                let sound = "legion doctor && for t in $(legion team list | grep -o 'TM-[0-9a-f-]*'); do legion team audit $t; done";
                let checked = w.cmd("sh -ec").arg(sound).run();
                assert_eq!(checked.code, Some(0), "{context}\n{checked:?}");
            }
        }
    }

    fn first(&self, by: &str, listing: &str) -> String {
        text(&self.w.cmd(listing).by(by).json()[0]["id"])
    }
}

#[test]
fn identity_and_settings() {
    let s = Sweep::new(&[]);
    s.atomic("cy", "legion unit register --handle cy");
    s.atomic("cy", "legion unit rename di");
    s.atomic("", "legion unit register --standing --handle operator");
    s.atomic("ada", "legion unit claim operator");
    s.atomic("", "legion gov posture govern --unit ada");
    s.atomic("", "fleet pause di");
    s.atomic("", "legion unit close di --keep-worktree");
    s.atomic("", "legion unit register --adopt di");
    s.atomic("", "legion config set checks make");
    s.resumable("", "legion init --agent claude");
}

#[test]
fn mail() {
    let s = Sweep::new(&["ada", "bo"]);
    s.atomic("ada", "legion send --to bo --body one");
    s.atomic("bo", &format!("legion mail delete {}", s.first("bo", "legion inbox")));
    s.atomic("ada", "legion send --to ada,bo --body two --key k --thread t");
    s.atomic("bo", "legion mail await --max-wait 0");
    s.atomic("ada", &format!("legion mail ack {}", s.first("ada", "legion inbox")));
    s.w.sh("cp -a ../hub ../source");
    s.resumable("", "legion admin gc --older-than 0s");
    s.resumable("", "legion admin migrate --from ../source");
}

#[test]
fn decisions() {
    let s = Sweep::new(&["ada", "bo", "council"]);
    s.atomic("ada", "legion decision request --action publish --target x");
    let id = s.first("", "fleet needs");
    s.atomic("", &format!("fleet decide {id} --approve"));
    s.atomic("ada", &format!("legion decision relay {id} --to bo"));
    s.atomic("bo", "legion decision use --action publish --target x");
    s.atomic("", "legion decision record --action mint --target y --quote Yes --where chat --for ada");
    s.w.cmd("legion send --to council --requires-action --body why").by("ada").ok();
    s.resumable("", &format!("fleet decide {} --answer because", s.first("", "fleet needs")));
}

fn formed() -> Sweep {
    let s = Sweep::new(&["ada", "bo", "council"]);
    s.w.sh("echo '{checks: \"true\", tasks: [{id: T1, title: First}]}' >../plan.yaml");
    s
}

const FORM: &str = "legion team form --plan ../plan.yaml --member ada=developer --member bo=reviewer";

#[test]
fn a_teams_life() {
    let s = formed();
    s.atomic("", FORM);
    s.atomic("", "legion task add --title Second --assign developer");
    s.atomic("", "legion team pause");
    s.w.cmd("legion team resume").ok();
    s.atomic("", "legion team dissolve --force --reason time");
}

#[test]
fn a_tasks_life() {
    let s = formed();
    s.w.cmd(FORM).ok();
    s.atomic("ada", "legion task claim T1");
    s.atomic("ada", "legion task submit T1 --summary Done");
    s.w.sh(
        "echo '{finding: Why, severity: error, origin: intent, evidence: {at: readme}}' >../findings.yaml",
    );
    s.atomic("bo", "legion task review T1 --verdict block --findings ../findings.yaml");
    s.atomic("", &format!("fleet decide {} --answer because", s.first("", "fleet needs")));
}

#[test]
fn a_task_set_aside_and_brought_back() {
    let s = formed();
    s.w.cmd(FORM).ok();
    s.w.cmd("legion task claim T1").by("ada").ok();
    for line in ["block T1", "unblock T1", "release T1", "amend T1 --title Other", "defer T1", "retry T1"] {
        s.atomic("", &format!("legion task {line}"));
    }
    s.w.sh("export LEGION_UNIT=ada; legion task claim T1; legion task submit T1 --summary Done");
    s.w.cmd("legion task review T1 --verdict pass").by("bo").ok();
    s.atomic("", "legion task accept T1");
    s.atomic("", "legion team dissolve");
}

#[test]
fn a_teams_other_orders() {
    let s = Sweep { also: Some("legion team log"), ..formed() };
    s.w.register(&["cy"]);
    s.w.cmd(FORM).ok();
    s.w.sh("echo '[{id: T9, title: More}]' >../more.yaml");
    s.atomic("", "legion task assign T1 ada");
    s.atomic("", "legion task import ../more.yaml");
    s.atomic("ada", "legion task request --title Extra");
    s.atomic("ada", "legion trail add --wrong Haste");
    s.atomic("", "legion team enroll cy=tester");
    s.atomic("ada", "legion send --to bo --requires-action --body why");
    s.w.cmd("legion team pause").ok();
    s.atomic("", "legion team resume");
}

#[test]
fn ships_and_landing() {
    let s = Sweep { tidy: Some("legion unit prune"), ..Sweep::new(&[]) };
    s.atomic("", "legion spawn --harness shell --handle cy --mux headless --task go --command true");
    s.w.sh("cd ../shop.worktrees/cy; touch new; git add -A; git commit -qm new; touch draft");
    s.resumable("", "legion unit close cy --force");
    s.resumable("", "fleet land legion/cy --check true");
}

#[test]
fn receipts() {
    Sweep { also: Some("legion receipt list"), ..Sweep::new(&[]) }.resumable("ada", "legion verify -- true");
}

#[test]
fn a_governed_run() {
    let s = Sweep { also: Some("legion team log"), ..Sweep::new(&["council"]) };
    let roles = ["developer", "reviewer", "tester", "inspector"]
        .map(|role| format!("{role}: {{command: ls}}"))
        .join(", ");
    s.w.sh(&format!("echo '{{roles: {{{roles}}}, tasks: [{{id: T1, title: A}}]}}' >../plan.yaml"));
    s.resumable("", "legion gov start --plan ../plan.yaml --mux headless --no-check");
    s.atomic("", "legion gov budget --tokens 1000");
    s.atomic("", "legion gov pause");
    s.resumable("", "legion gov abort --reason time");
}

#[test]
fn the_crew() {
    let s = Sweep::new(&[]);
    s.w.sh(r#"mkdir ../port; cd ../port; echo Hi >a.md; echo '{"plugins": [{"name": "a", "source": "a.md"}]}' >marketplace.json"#);
    s.resumable("", "fleet crew recruit a --from ../port");
    s.resumable("", "fleet crew discharge a");
    s.resumable("", "fleet crew new b --from reviewer");
    s.atomic("", "fleet crew tune b --model M");
}
