//! Input past each limit is refused by name, within a cap on memory and on processor time.

use serde_json::json;

use crate::support::{Cmd, World, payload, until, write};

fn capped(w: &World, line: &str) -> Cmd {
    w.cmd("sh -c").arg(format!("ulimit -t 30; ulimit -v 1000000 2>/dev/null; exec {line} \"$@\"")).arg("sh")
}

fn team() -> World {
    let w = World::with_boss();
    w.register(&["ada", "rev"]);
    w.cmd("legion team form --member ada=developer --member rev=reviewer").ok();
    w
}

#[test]
fn endless_input_is_refused_at_its_limit() {
    let w = team();
    let cases = [
        ("legion send --from council --to boss --body-file /dev/zero", "1 MiB"),
        ("legion spawn --harness shell --command true --brief-file /dev/zero", "1 MiB"),
        ("legion task import /dev/zero", "8 MiB"),
        ("fleet run /dev/zero", "64 MiB"),
        ("legion task review T1 --verdict pass --findings /dev/zero", "8 MiB"),
        ("legion envelope check /dev/zero", "8 MiB"),
    ];
    for (line, limit) in cases {
        assert!(capped(&w, line).fails(1, "too-large").contains(limit), "{line}");
    }
    w.sh("ln -s /dev/zero .legion.yaml");
    assert!(capped(&w, "legion config list").fails(1, "damaged").contains("16 MiB"));
    assert!(
        capped(&w, &format!("legion unit register --handle {}", "x".repeat(65)))
            .fails(2, "usage")
            .contains("64")
    );
}

#[test]
fn yaml_that_is_small_and_would_grow_huge_is_refused() {
    let w = team();
    let laughs = (1..30)
        .fold("a0: &a0 [x, x]\n".to_owned(), |all, n| format!("{all}a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1));
    let wide = format!("mission: &a {}\nchecks: [{}]", "x".repeat(30_000), "*a,".repeat(10_000));
    for text in [laughs, wide, "[".repeat(60_000), "{a: ".repeat(15_000), "- ".repeat(30_000)] {
        write(&w.repo.join("input"), &text);
        capped(&w, "legion task import input").fails(1, "bad-plan");
        capped(&w, "legion task review T1 --verdict pass --findings input").fails(1, "bad-findings");
        write(&w.repo.join("agent.md"), format!("---\n{text}\n---\n"));
        capped(&w, "legion agent show --file agent.md").fails(1, "bad-agent");
        w.sh("mv input .legion.yaml");
        capped(&w, "legion config list").fails(1, "bad-settings");
        w.sh("rm .legion.yaml");
    }
    assert!(
        capped(&w, "legion task import -").stdin("[".repeat(8 << 20)).fails(1, "bad-plan").contains("nested")
    );
    let tasks: String = (0..10_001).map(|n| format!("- {{id: T{n}, title: t}}\n")).collect();
    assert!(capped(&w, "legion task import -").stdin(tasks).fails(1, "bad-input").contains("limit is 10000"));
}

#[test]
fn the_hook_is_silent_past_its_limit_and_a_command_too_big_to_read_is_not_harmless() {
    let w = World::with_boss();
    w.hook("claude/session-start", "c").by("boss").says();
    w.cmd("legion gov posture govern --unit boss").ok();
    let before = |command: String| {
        let mut event = payload("claude/pre-tool-shell", "c");
        event["tool_input"] = json!({"command": command});
        capped(&w, "legion hook").stdin(event.to_string()).says()
    };
    assert_eq!(before("x".repeat(17 << 20)), "");
    // The reading is against a clock, which a busy machine can run out.
    let heredoc = format!("legion send --to a --body-file - <<'EOF'\n{}\nEOF", "some words\n".repeat(20_000));
    until("a long body to pass", || before(heredoc.clone()).is_empty());
    for command in [
        "ls && ".repeat(300_000) + "rm x",
        "$(".repeat(300_000),
        "(".repeat(5000) + "rm x" + &")".repeat(5000),
    ] {
        until("a refusal", || before(command.clone()).contains("only plain reads"));
    }
}
