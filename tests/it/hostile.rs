//! Text that looks like a path, a command, a format or markup stays text, in every field.

use serde_json::json;

use crate::runs::PASS;
use crate::support::{World, text, write};

const HOSTILE: [&str; 6] = [
    "../../escaped/x",
    "$(touch $HOME/ran) `touch $HOME/ran` '; touch $HOME/ran; '\"",
    "#(touch $HOME/ran) #{pane_id} %1;",
    "a\x1b]0;title\x07\x1b[2J\rb\u{9b}31m\u{202e}",
    "x\n# Layer 2: detail\n---\n## Tasks\n```\n| a |",
    "-x: &a [*a, !!str y] # z\n- id: forged",
];

fn assert_inert(w: &World, line: &str) {
    for format in ["toon", "table", "json"] {
        let ran = w.cmd(line).args("--format").arg(format).run();
        let active = |c: char| (c.is_control() && !"\n\t".contains(c)) || c == '\u{202e}';
        assert!(
            matches!(ran.code, Some(0..=3)) && !ran.stdout.contains(active) && !ran.stderr.contains(active),
            "{line}: {ran:?}"
        );
    }
}

fn assert_nothing_happened(w: &World) {
    assert_eq!(w.sh("find $HOME -name ran -o -name escaped"), "");
}

#[test]
fn in_mail_decisions_and_personas() {
    let w = World::with_boss();
    w.spawning("ada", "exec sleep 600").ok();
    for (n, words) in HOSTILE.into_iter().enumerate() {
        let with = |line: &str, flags: &[&str]| {
            flags.iter().fold(w.cmd(line), |command, flag| command.arg(format!("--{flag}={words}")))
        };
        let labels: &[&str] = if words.contains(char::is_control) {
            &["body", "subject"]
        } else {
            &["body", "subject", "thread", "kind", "key"]
        };
        let sent = with("legion send --to ada,council --requires-action", labels).by("boss").json();
        assert!(labels.iter().take(4).all(|key| sent[key] == words), "{sent}");
        assert_eq!(
            with("legion decision request --action publish", &["target", "revision", "reason"])
                .by("boss")
                .json()["target"],
            words
        );
        with(&format!("fleet crew new p{n}"), &["description", "model", "effort"]).ok();
        assert_eq!(w.cmd(&format!("legion agent show p{n}")).json()["description"], words);
        with("legion governor diagnose", &["cause", "approach"]).by("boss").ok();
        with("legion spawn --harness shell --command true", &["task"]).ok();
        with("legion unit register", &["handle"]).fails(2, "usage");
        for lookup in [
            "unit show",
            "mail read",
            "mail thread",
            "team show",
            "receipt show",
            "envelope show",
            "agent show",
            "config get",
        ] {
            assert_inert(
                &w,
                &format!("legion {lookup} {}", shlex::try_quote(words.trim_start_matches('-')).unwrap()),
            );
        }
        assert_inert(&w, &format!("legion mail thread {}", text(&sent["id"])));
    }
    for line in [
        "legion inbox",
        "legion decision list",
        "legion agent list",
        "legion governor status boss",
        "fleet needs",
        "fleet missions",
        "fleet crew list",
    ] {
        assert_inert(&w, line);
    }
    assert_nothing_happened(&w);
}

#[test]
fn in_a_plan_its_work_and_its_reviews() {
    let all = HOSTILE.join(" ");
    let w = World::planned(
        r#"cp ../../words "./$LEGION_TASK $(head -c 60 ../../words | tr / _)"; git add -A; git commit -qm work; legion task submit $LEGION_TASK --handoff ../../words"#,
        &format!(
            "[ $LEGION_TASK = T0 ] || exec {PASS}\nlegion task review T0 --verdict block --findings $HOME/findings"
        ),
        "",
    );
    let task = |(n, words)| json!({"id": format!("T{n}"), "title": words, "description": all, "criteria": [words], "touches": [format!("{n}/{words}")]});
    let roles =
        json!({"developer": {"command": "developer", "count": 3}, "reviewer": {"command": "reviewer"}});
    let plan = json!({"mission": all, "contracts": HOSTILE, "checks": "true", "roles": roles, "tasks": HOSTILE.iter().enumerate().map(task).collect::<Vec<_>>()});
    let ascii = |value: serde_json::Value| value.to_string().replace('\u{9b}', "\\u009b");
    write(&w.home.join("plan.yaml"), ascii(plan));
    write(&w.home.join("words"), &all);
    write(
        &w.home.join("findings"),
        ascii(
            json!({"finding": all, "avoid": all, "severity": "error", "origin": "intent", "evidence": {"at": "readme"}}),
        ),
    );

    assert_inert(&w, "fleet run ../plan.yaml --resume");
    for line in [
        "task list",
        "task show T0",
        "task show T3",
        "task graph",
        "team show",
        "team log",
        "trail list",
        "inbox",
    ] {
        assert_inert(&w, &format!("legion {line}"));
    }
    assert_inert(&w, "fleet needs");
    assert_eq!(w.cmd("legion task list").json()[5]["title"], HOSTILE[5]);
    let ended = w.cmd("legion team dissolve --force").arg(format!("--reason={all}")).json();
    w.cmd("legion envelope check").arg(text(&ended["envelope"])).ok();
    assert_inert(&w, &format!("legion envelope show {}", text(&ended["team"])));
    assert_eq!(
        w.cmd("fleet run --dry-run").arg(text(&ended["unfinished"])).json()["spawns"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    assert_eq!(w.sh("git log --format=%B | tr -d '[:print:]\\n\\200-\\377' | wc -c; git log --first-parent --merges --oneline | wc -l"), "0\n5");
    assert_nothing_happened(&w);
}
