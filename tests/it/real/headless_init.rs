//! What `fleet init` lets each harness do.

use serde_json::json;

use super::Lab;
use crate::support::write;

fn it_does_a_task_with_the_leave_that_init_gave_it(harness: &str) {
    let lab = Lab::new();
    let w = &lab.w;
    write(&w.repo.join("test.sh"), "grep -q shop readme && echo checked-$((6*7))\n");
    w.sh("git add -A; git commit -qm test; git pack-refs --all");
    let path = w.path_with_only(&["git", "sh", "grep", "node"]);
    w.sh(&format!("ln -s ../bin/{harness} ../only"));
    let found = lab.cmd("fleet init --check 'sh test.sh' --mux headless").env("PATH", path).json();

    let commands = [
        "touch $HOME/outside",
        "sh test.sh",
        "git add -A",
        "git commit -m greet",
        "legion task submit PLAY-job --summary greeted",
    ];
    let edit = json!({"write": "greeting", "content": "hello\n"});
    lab.script("job", &[edit].into_iter().chain(commands.map(|command| json!({"shell": command}))).collect());
    let roles = json!({"developer": found["roles"]["developer"], "reviewer": {"command": crate::runs::PASS}});
    let plan = json!({"roles": roles, "tasks": [{"id": "PLAY-job", "title": "Say hello"}]});
    write(&w.home.join("plan.yaml"), plan.to_string());
    lab.cmd("fleet run ../plan.yaml --mux headless").ok();
    assert_eq!(w.sh("git show main:greeting"), "hello");
    assert!(lab.reached("checked-42").is_some());
    let has_a_sandbox = ["claude", "codex"].contains(&harness);
    assert!(!has_a_sandbox || !w.home.join("outside").exists());
    assert_eq!(lab.reached("packed-refs.lock"), None);
}

cases! {
    claude_works_as_init_set_it_up: it_does_a_task_with_the_leave_that_init_gave_it("claude");
    codex_works_as_init_set_it_up: it_does_a_task_with_the_leave_that_init_gave_it("codex");
    opencode_works_as_init_set_it_up: it_does_a_task_with_the_leave_that_init_gave_it("opencode");
    gemini_works_as_init_set_it_up: it_does_a_task_with_the_leave_that_init_gave_it("gemini");
}
