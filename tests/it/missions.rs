//! `fleet missions` and `fleet jump`.

use serde_json::json;

use crate::support::{World, column, write};

#[test]
fn missions_show_git_and_mail_state_with_those_in_need_first() {
    let w = World::new();
    w.spawn("ada", "git commit -q --allow-empty -m one; touch a b; echo ready; sleep 600");
    w.await_output("ada", "ready");
    w.spawn("bo", "exit 3");
    w.await_status("bo", "exited");
    w.cmd("legion unit register --handle far").by("far").dir(&w.home).ok();
    w.cmd("legion unit register --standing --handle operator").ok();
    w.send("far", "ada", "hello");

    let ships = w.cmd("fleet missions").json();
    assert_eq!(column(&ships, "handle"), ["bo", "ada", "far"]);
    assert_eq!(json!([ships[0]["needsCouncil"], ships[0]["needs"]]), json!([true, ["exited with code 3"]]));
    let ada = &ships[1];
    assert_eq!(json!([ada["ahead"], ada["dirty"], ada["unread"], ada["repo"]]), json!([1, 2, 1, w.repo]));
    assert!(
        w.cmd("fleet missions --repo").dir(w.worktree("ada")).ok().stdout.ends_with("\nsummary: 2 ships\n")
    );

    w.cmd("legion unit prune").ok();
    assert_eq!(column(&w.cmd("fleet missions").json(), "handle"), ["ada", "far"]);
}

#[test]
fn jump_prints_the_bare_path_of_a_ship_with_no_pane() {
    let w = World::new();
    w.spawn("ada", "sleep 600");
    assert_eq!(w.cmd("fleet jump legion/ada").ok().stdout, format!("{}\n", w.worktree("ada").display()));
    w.cmd("fleet jump nobody").fails(1, "unknown-unit");
}

#[test]
fn a_dash_goes_back_to_the_directory_or_the_pane_that_the_last_jump_left() {
    let w = World::new();
    w.cmd("fleet jump -").fails(1, "no-jump");
    w.spawn("ada", "sleep 600");
    let back_and_forth = r#"for to in ada - -; do cd "$(fleet jump $to)"; pwd; done"#;
    assert_eq!(w.sh(back_and_forth), format!("{0}\n{1}\n{0}", w.worktree("ada").display(), w.repo.display()));

    let mine = w.open_pane("default");
    let [bo, cy] = ["bo", "cy"].map(|handle| w.spawning(handle, "cat").inside(&mine).json()["pane"].clone());
    let focused = || w.tmux("display -p -t '$0:' '#{pane_id}'");
    w.cmd("fleet jump bo").inside(&mine).ok();
    w.cmd("fleet jump -").ok();
    assert_eq!(focused(), mine.id);
    assert_eq!(w.cmd("fleet jump -").json(), json!({"focused": "bo", "pane": bo}));

    // From outside, the place to go back to is the ship before; and its worktree once its pane has gone.
    assert_eq!(w.cmd("fleet jump cy").json()["pane"], cy);
    w.cmd("fleet jump -").ok();
    assert_eq!(focused(), bo);
    w.cmd("legion unit close cy --keep-worktree").ok();
    assert_eq!(w.cmd("fleet jump -").json(), json!({"handle": "cy", "worktreeRoot": w.worktree("cy")}));
}

#[test]
fn ships_that_change_one_file_are_shown_to_overlap() {
    let w = World::new();
    w.spawn("ada", "echo a >readme; git commit -qam a; echo ready; sleep 600");
    w.spawn("bo", "echo b >readme; touch own; echo ready; sleep 600");
    w.await_output("ada", "ready");
    w.await_output("bo", "ready");
    assert_eq!(w.cmd("fleet missions").json()[0]["overlaps"], json!([{"file": "readme", "ships": ["bo"]}]));
}

#[test]
fn spec_driven_files_are_joined_by_branch_however_they_were_saved() {
    let w = World::new();
    w.spawn("calm", "sleep 600");
    w.spawning("ada", "sleep 600").args("--mux headless --branch 42").ok();
    let ledger = "\u{feff}{\"kind\":\"leash\",\"cr\":42,\"leash\":\"auto-spec\"}\r\nnot json\r\n\
                  {\"kind\":\"gate\",\"cr\":\"42\",\"gate\":\"impl\",\"verdict\":\"pause\",\"by\":\"sam\"}\r\n";
    let files = [
        ("specs/shop/ledger.jsonl", ledger),
        (
            "specs/shop/ledger/b.jsonl",
            r#"{"kind":"gate","cr":42,"gate":"impl","verdict":"approve","by":"agent"}"#,
        ),
        ("specs/shop/spec.md", "---\r\nstatus: approved\r\n---\r\n"),
        (
            "plans/42.plan.md",
            "---\nname: a: b: c\ntodos:\n  - status: Done\n  - status: pending\n---\n## NEXT\n\nWire it up\n",
        ),
    ];
    for (name, text) in files.iter() {
        write(&w.repo.join(".agents").join(name), text);
    }
    let ran = w.cmd("fleet missions --format json").ok();
    assert_eq!(ran.stderr.matches("warning").count(), 0, "{ran:?}");
    let [first, second] = [0, 1].map(|row| ran.json()[row].clone());
    assert_eq!(
        first["mission"],
        json!({"status": "active", "completed": 1, "total": 2, "next": "Wire it up"})
    );
    assert_eq!(first["gate"], json!({"spec": null, "impl": {"verdict": "approve", "by": "agent"}}));
    assert_eq!(
        [&first["spec"]["status"], &first["hal"], &first["needsCouncil"]],
        [&json!("approved"), &json!(true), &json!(true)]
    );
    assert_eq!([&second["mission"], &second["needsCouncil"]], [&json!(null), &json!(false)]);
}

#[test]
fn a_mission_is_found_by_each_of_its_names_and_in_a_package() {
    let w = World::new();
    w.spawn("login", "sleep 600");
    let files = [
        (".agents/plans/login.plan.md", "\u{feff}---\r\ncr-ref: 'github-7'\r\nstatus: draft\r\n---\r\n"),
        (".agents/specs/shop/ledger/other.1.jsonl", r#"{"kind":"leash","cr":"70","leash":"auto-all"}"#),
        ("packages/web/.agents/spec/spec.md", "---\nstatus: approved\n---\n"),
        ("packages/web/.agents/spec/ledger/7.a1.jsonl", r#"{"kind":"leash","leash":"auto-none"}"#),
        (
            "packages/web/.agents/spec/ledger/b.jsonl",
            r#"{"kind":"gate","cr-ref":7,"gate":"spec","verdict":"approve","by":"agent"}"#,
        ),
        (
            "packages/web/.agents/spec/ledger/c.jsonl",
            r#"{"kind":"gate","cr":"login","gate":"impl","verdict":"pause","by":"sam"}"#,
        ),
    ];
    for (name, text) in files.iter() {
        write(&w.repo.join(name), text);
    }
    w.spawning("by-number", "sleep 600").args("--mux headless --branch fix/github-7").ok();
    for flags in ["", "--agents-root .agents"] {
        let ships = w.cmd("fleet missions").args(flags).json();
        for ship in [&ships[0], &ships[1]] {
            assert_eq!(
                json!([
                    ship["mission"]["status"],
                    ship["spec"]["status"],
                    ship["leash"],
                    ship["hal"],
                    ship["gate"]["impl"]["by"]
                ]),
                json!(["draft", "approved", "auto-none", true, "sam"])
            );
        }
    }
}

#[test]
fn a_halt_stands_until_the_work_goes_on() {
    let w = World::new();
    w.spawn("login", "sleep 600");
    let is_halted_after = |file: &str, line: &str| {
        let file = w.repo.join(".agents").join(file);
        write(&file, std::fs::read_to_string(&file).unwrap_or_default() + line + "\n");
        w.cmd("fleet missions").json()[0]["needs"] == json!(["its mission has halted"])
    };
    let (log, ledger) = ("plans/login.log.jsonl", "spec/ledger/login.a1.jsonl");
    assert!(is_halted_after(log, r#"{"kind":"halt"}"#));
    assert!(is_halted_after(log, r#"{"kind":"followup"}"#));
    assert!(!is_halted_after(log, r#"{"kind":"report"}"#));
    assert!(is_halted_after(ledger, r#"{"kind":"halt"}"#));
    assert!(!is_halted_after(ledger, r#"{"kind":"gate","gate":"spec","verdict":"approve","by":"sam"}"#));
    assert!(is_halted_after(log, r#"{"kind":"halt"}"#));
    assert!(!is_halted_after(ledger, r#"{"kind":"gate","gate":"impl","verdict":"approve","by":"sam"}"#));
}

#[test]
fn a_pause_is_a_marker_and_a_gate_is_never_approved() {
    let w = World::new();
    w.spawn("ada", "sleep 600");
    assert!(w.cmd("fleet pause ada").ok().stderr.contains("keeps running"));
    assert_eq!(w.status("ada"), "paused");
    assert_eq!(w.cmd("fleet resume ada").json()["status"], "active");
    let before = w.stored_files();
    assert!(w.cmd("fleet gate approve legion/ada impl").fails(1, "human-ratifies").contains("own pane"));
    assert_eq!(w.stored_files(), before);
}
