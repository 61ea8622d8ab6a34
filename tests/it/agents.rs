//! Agent definitions, and spawning each harness, against stand-ins.

use serde_json::json;

use crate::support::{World, column, fixture, text, write};

/// Spawns a stand-in that keeps its arguments and exits, and returns them.
fn launch(w: &World, program: &str, flags: &str) -> Vec<String> {
    w.stand_in(program, "printf '%s\\0' \"$@\" >$HOME/arguments");
    w.cmd(&format!("legion spawn {flags}")).ok();
    std::fs::read_to_string(w.home.join("arguments"))
        .unwrap()
        .split_terminator('\0')
        .map(str::to_owned)
        .collect()
}

fn after<'a>(arguments: &'a [String], flag: &str) -> Vec<&'a str> {
    arguments.windows(2).filter(|pair| pair[0] == flag).map(|pair| pair[1].as_str()).collect()
}

fn with_critic() -> World {
    let w = World::new();
    let critic = "\u{feff}---\r\nname: Critic\r\nharness: codex\r\nmodel: big\r\neffort: high\r\n---\r\nSay \"no\" $(often).\r\n";
    write(&w.repo.join(".agents/agents/critic.md"), critic);
    write(&w.repo.join(".agents/agents/broken.md"), "---\nmodel: [\n---\n");
    w
}

#[test]
fn definitions_are_listed_and_resolved_and_a_broken_one_costs_only_itself() {
    let w = with_critic();
    let listed = w.cmd("legion agent list --format json").ok();
    assert!(
        column(&listed.json(), "name").contains(&"Critic".to_owned()) && listed.stderr.contains("broken.md")
    );
    let critic = w.cmd("legion agent resolve critic").json();
    assert_eq!(json!([critic["model"], critic["instructions"]]), json!(["big", "Say \"no\" $(often)."]));
    assert!(
        w.cmd("legion agent path critic --dir shop").dir(&w.home).ok().stdout.ends_with("agents/critic.md\n")
    );
    w.cmd("legion agent show broken").fails(1, "bad-agent");
    assert!(w.cmd("legion spawn --agent critik").fails(1, "unknown-agent").contains("Critic"));
}

#[test]
fn codex_runs_apart_from_the_daemon_and_can_write_the_hub_and_commits_but_not_gits_hooks() {
    let w = with_critic();
    let arguments = launch(
        &w,
        "codex",
        "--agent critic --model small --task work --mux headless --handle ada -- --trust",
    );
    assert_eq!(arguments[..5], ["--no-daemon", "exec", "--json", "-m", "small"]);
    assert_eq!(
        after(&arguments, "-c")[..2],
        ["model_reasoning_effort=\"high\"", r#"developer_instructions="Say \"no\" $(often).""#]
    );
    let writable: Vec<&str> = after(&arguments, "--add-dir")
        .iter()
        .map(|dir| dir.strip_prefix(w.home.to_str().unwrap()).unwrap())
        .collect();
    assert_eq!(
        writable,
        ["/hub", "/shop/.git/objects", "/shop/.git/refs", "/shop/.git/logs", "/shop/.git/worktrees/ada"]
    );
    assert!(after(&arguments, "--trust")[0].contains("/brief.md"));
}

#[test]
fn claude_gets_its_hooks_and_first_turn_on_the_command_line() {
    let w = with_critic();
    let arguments = launch(&w, "claude", "--agent critic --harness claude --task work");
    assert!(
        arguments[0].contains("/brief.md")
            && after(&arguments, "--settings")[0].contains("legion hook --harness claude")
    );
    assert_eq!(after(&arguments, "--effort"), ["high"]);
    assert_eq!(launch(&w, "claude", "--harness claude --task work --no-wake")[0], "--settings");
}

#[test]
fn hooks_that_go_in_the_worktree_are_no_change_to_git() {
    let w = World::new();
    for (handle, harness, file) in [
        ("a", "gemini", ".gemini/settings.json"),
        ("b", "opencode", ".opencode/plugins/legion.js"),
        ("c", "gemini", ".gemini/settings.json"),
        ("d", "gemini", ".gemini/settings.json"),
    ] {
        if handle == "d" {
            w.sh("git mv .gemini/settings.json .gemini/.gitignore; git commit -qm ignore");
        }
        if handle == "c" {
            w.sh("mkdir .gemini; echo '{\"theme\": 1}' >.gemini/settings.json; git add .; git commit -qm theirs");
        }
        launch(&w, harness, &format!("--harness {harness} --task work --mux headless --handle {handle}"));
        assert!(std::fs::read_to_string(w.worktree(handle).join(file)).unwrap().contains("legion hook"));
        let as_the_agent =
            "git -c include.path=$(git rev-parse --absolute-git-dir)/legion-config status --porcelain";
        assert_eq!(w.sh(&format!("cd {}; {as_the_agent}", w.worktree(handle).display())), "");
        w.cmd(&format!("legion unit close {handle}")).ok();
    }
}

#[test]
fn a_spawn_that_meets_a_dialog_exits_0_blocked_and_says_how_to_get_there() {
    let w = World::new();
    w.stand_in(
        "codex",
        &format!("cat {}; exec cat >$HOME/keys", fixture("screens/codex-trust.txt").display()),
    );
    let spawned = w.cmd("legion spawn --harness codex --handle ada --task work --format json").ok();
    assert_eq!(text(&spawned.json()["state"]), "blocked");
    assert!(spawned.stderr.contains("trust the folder") && spawned.stderr.contains("fleet jump ada"));
    assert_eq!(w.cmd("fleet missions").json()[0]["needsCouncil"], true);
    assert_eq!(w.sh("cat ../keys"), "");
}

#[test]
fn a_harness_that_is_missing_or_refuses_to_start_leaves_nothing() {
    let w = World::new();
    let spawn = || w.cmd("legion spawn --harness gemini --mux headless --task work");
    spawn().env("PATH", w.path_with_only(&["git"])).fails(1, "no-harness");
    w.stand_in("gemini", "echo 'not a trusted folder'; exit 55");
    assert!(spawn().fails(1, "launch-failed").contains("not a trusted folder"));
    w.cmd("legion spawn --harness gemini --mux headless").fails(2, "usage");
    assert_eq!(w.cmd("legion who --all").json(), json!([]));
    assert!(!w.worktree("").exists());
}
