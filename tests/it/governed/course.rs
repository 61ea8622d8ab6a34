//! Stages, limits, pausing, crashes, and what each role may see.

use serde_json::json;

use super::{ACCEPT, ONE, PHASES, REJECT, ROLES, TEST, at_first};
use crate::runs::{PASS, WORK};
use crate::support::{Ran, World, column, text, until, write};

#[test]
fn a_clean_run_taken_step_by_step_makes_exactly_the_dispatches_that_were_planned() {
    let w = World::governed(PHASES);
    let started = w.starting().json();
    assert_eq!(
        (&started["dispatchPlan"]["clean"], &started["next"]),
        (&json!(9), &json!(["legion gov dispatch dev"]))
    );
    assert_eq!((w.turns(""), &started["tokens"]), (0, &json!(null)));
    assert!(w.gov("dispatch test").fails(3, "illegal-order").contains("dev comes next"));

    let mut taken = Vec::new();
    let mut status = started;
    while status["status"] == "active" {
        taken.extend(status["due"].as_str().map(str::to_owned));
        status = w.cmd(&text(&status["next"][0])).args("--wait").json();
        if status["stage"] == "settle" && status["phase"] == 1 {
            assert_eq!(w.gt(), "developer-1 100+30, developer-2 100+30, reviewer-1 100+0, tester-1 100+0");
            assert_eq!(w.sh("ls"), "readme");
            w.cmd("fleet land").arg(text(&w.cmd("legion task show T1").json()["branch"])).fails(3, "held");
        }
    }
    assert_eq!(
        taken.join(" "),
        "dev review review test test settle integrate dev review test settle integrate review"
    );
    assert_eq!((&status["status"], &status["dispatches"]), (&json!("dissolved"), &json!(9)));
    assert_eq!(w.gt(), "developer-1 160+0, developer-2 130+0, reviewer-1 100+0, tester-1 100+0");
    assert_eq!((w.sh("ls").as_str(), w.turns("inspector")), ("T1\nT2\nT3\nreadme", 0));
    w.cmd("legion team audit").arg(text(&status["team"])).ok();
    assert!(text(&w.gov("report").json()["text"]).contains("It is there: `test -e T3`, receipt R-"));
}

#[test]
fn a_plan_past_a_limit_or_short_of_a_role_is_refused_before_anything_exists() {
    let w = World::governed(ONE);
    let tasks = |count: usize, more: fn(usize) -> String| {
        (1..=count).fold("tasks:".to_owned(), |all, n| format!("{all}\n- {{id: T{n}, title: t{}}}", more(n)))
    };
    let cases = [
        (tasks(9, |_| String::new()), "over-limit", "limit is 8"),
        (tasks(7, |n| format!(", phase: {n}")), "over-limit", "limit is 6 phases"),
        (format!("{ONE}\nlimits: {{reworks: 6}}"), "over-limit", "6 reworks, and the limit is 5"),
        (format!("{ONE}\nlimits: {{dispatches: 2}}"), "over-limit", "3 dispatches, and the limit is 2"),
        (tasks(2, |n| format!(", phase: 1, depends_on: [{}]", ["", "T1"][n - 1])), "phase-order", "T2"),
        (tasks(1, |_| ", assigned_to: tester".into()), "separate-powers", "only developers"),
    ];
    for (rest, code, words) in cases {
        w.replan(&rest);
        let said = w.starting().fails(3, code);
        assert!(said.contains(words), "{said}");
    }
    write(
        &w.home.join("plan.yaml"),
        format!("governed: true\n{}\n{ONE}", ROLES.rsplit_once('\n').unwrap().0),
    );
    assert!(w.running("").fails(3, "missing-role").contains("no inspector"));
    assert!(!w.hub.exists());
}

#[test]
fn a_dispatcher_killed_in_every_stage_resumes_with_only_what_is_missing() {
    let w =
        World::governed("tasks: [{id: T1, title: First, criteria: It is there, checks: [sh $HOME/gate]}]");
    // Each turn, and each check at landing, waits until the test has killed the dispatcher.
    let hold = "touch $HOME/held; until [ ! -e $HOME/held ]; do sleep 0.05; done";
    write(
        &w.home.join("gate"),
        format!(
            "[ -n \"$LEGION_UNIT\" ] && exit\n[ $(wc -l <T1) = 2 ] && [ -e $HOME/once ] && exit\n[ -e $HOME/once ] && exit 1\ntouch $HOME/once; {hold}; exit 1"
        ),
    );
    for (role, script) in [("developer", WORK), ("reviewer", PASS), ("tester", TEST), ("inspector", ACCEPT)] {
        w.role(role, &format!("{hold}\n{script}"));
    }
    w.starting().ok();
    for stage in ["dev", "review", "test", "integrate", "fix", "inspect"] {
        let mut dispatcher = w.cmd("fleet run --resume").start();
        until(stage, || w.home.join("held").exists());
        dispatcher.kill().unwrap();
        assert_eq!(
            (Ran::of(dispatcher).code, text(&w.gov("status").json()["stage"]).as_str()),
            (None, stage)
        );
        assert_eq!(w.gov("runs").json()[0]["resumable"], true);
        // Were the turn let go first, this would find its wave over, and open the next.
        let mut resumed = w.gov("resume --wait").start();
        let lock = w.hub.join(format!("locks/dispatch-{}", w.only_team()));
        let is_dispatching = || std::fs::File::open(&lock).unwrap().try_lock().is_err();
        until("a dispatcher", || is_dispatching() || resumed.try_wait().unwrap().is_some());
        std::fs::remove_file(w.home.join("held")).unwrap();
        assert_eq!(Ran::of(resumed).code, Some(0));
    }
    w.assert_clean(&w.cmd("fleet run --resume").json());
    assert_eq!(["developer", "reviewer", "tester", "inspector"].map(|role| w.turns(role)), [2, 1, 1, 1]);
    assert_eq!(w.gov("runs").json()[0]["resumable"], false);
}

#[test]
fn a_pause_lets_the_stage_finish_and_an_abort_does_not() {
    let w = World::governed(ONE);
    w.role("developer", &format!("until [ -e $HOME/go ]; do sleep 0.05; done\n{WORK}"));
    w.role("reviewer", "sleep 600");
    w.starting().ok();
    w.gov("dispatch").ok();
    assert_eq!(w.gov("pause").json()["status"], "pausing");
    assert_eq!(w.gov("pause --cancel").json()["status"], "active");
    w.gov("pause").ok();
    w.sh("touch ../go");
    until("the stage to end", || w.gov("status").json()["status"] == "paused");
    w.gov("dispatch").fails(3, "team-paused");
    assert_eq!((w.turns("reviewer"), w.gov("status").json()["movements"].clone()), (0, json!([])));

    w.gov("resume").ok();
    until("the reviewer", || w.turns("reviewer") == 1);
    assert_eq!(w.gov("abort --reason 'wrong plan'").json()["status"], "aborted");
    assert_eq!(w.cmd("fleet missions").json(), json!([]));
    assert!(w.gov("report").ok().stdout.contains("Why: wrong plan"));

    w.role("reviewer", PASS);
    assert_eq!(w.gov("resume").json()["status"], "active");
    assert_eq!(w.cmd("fleet resume").json()["landed"], json!(["T1"]));
    assert_eq!((w.turns("developer"), w.turns("reviewer")), (1, 2));
    w.cmd("legion team audit").arg(w.gov("status").json()["team"].as_str().unwrap()).ok();
}

#[test]
fn a_spent_token_budget_pauses_at_the_end_of_the_stage() {
    let w = World::governed(&format!("{ONE}\nlimits: {{tokens: 100}}"));
    w.sh("sed -i.old 's/{command: developer/{harness: claude, command: developer/' ../plan.yaml");
    // One reply, written down twice, and another.
    let reply =
        |id| json!({"message": {"id": id, "usage": {"input_tokens": 50, "output_tokens": 10}}}).to_string();
    write(&w.home.join("transcript"), [reply("a"), reply("a"), "torn".into(), reply("b")].join("\n"));
    let start = json!({"hook_event_name": "SessionStart", "session_id": "c", "transcript_path": w.home.join("transcript")});
    w.role("developer", &format!("echo '{start}' | legion hook\n{WORK}"));

    assert!(w.running("").fails(3, "needs-council").contains("100 model tokens is spent: 120 were used"));
    assert_eq!((w.turns("developer"), w.turns("reviewer")), (1, 0));
    w.gov("resume").fails(3, "budget-spent");
    w.gov("budget --tokens 500").ok();
    w.assert_clean(&w.running("--resume").json());
    assert!(w.gov("report").ok().stdout.contains("Model tokens: 120 of 500. Cost: n/a"));
}

#[test]
fn each_role_sees_and_does_only_its_own_part() {
    let w = World::governed(&format!("{ONE}\nprofile: api-security\ncontracts: [T1 keeps its name]"));
    let pry = r#"{"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "cat $LEGION_ROOT/teams/*/journal.jsonl"}}"#;
    let tries = format!(
        "exec >$HOME/seen 2>&1; cat $LEGION_BRIEF; legion task show T1; legion gov status; echo '{pry}' | legion hook
        legion verify --format json -- 'test -e T1 && touch litter' >$HOME/receipt; rm litter
        r=$(sed -n 's/.*\"id\": \"\\(.*\\)\".*/\\1/p' $HOME/receipt)
        for c in 'gov board' 'team log' 'gov dispatch' 'gov rule --verdict accept --evidence x' \\
            'task review T1 --verdict pass' \"task review T1 --verdict pass --trace 1=$r\"
        do legion $c --format json 2>&1 | sed -n 's/.*\"code\":\"\\([a-z-]*\\)\".*/\\1/p' >>$HOME/codes; done\nexec >/dev/null\n{TEST}"
    );
    w.role("tester", &tries);
    w.assert_clean(&w.running("").json());
    assert_eq!(
        w.sh("xargs <../codes"),
        "not-for-role not-for-role not-orchestrator separate-powers untraced-criterion untraced-criterion"
    );
    let seen = w.sh("sed '/^## Your role/,/^## This is/d' ../seen");
    for hidden in ["Handoff", "Review by", "developer-1 100"] {
        assert!(!seen.contains(hidden), "{hidden}: {seen}");
    }
    for shown in ["Criterion 1: It is there", "Every endpoint checks", "tester-1 100", "no direct access"] {
        assert!(seen.contains(shown), "{shown}: {seen}");
    }
    let brief = w.sh("cat ../brief-reviewer-T1");
    assert!(brief.contains("Handoff") && brief.contains("Contract 1: T1 keeps its name"), "{brief}");
}

#[test]
fn the_board_fits_any_terminal_and_needs_no_colour() {
    let w = World::governed(PHASES);
    w.role("reviewer", &at_first("T1", 1, REJECT, PASS));
    w.starting().ok();
    for _ in 0..3 {
        w.gov("dispatch --wait").ok();
    }
    let team = column(&w.gov("runs").json(), "id").remove(0);
    let board = |width: usize| w.gov("board --format table").env("COLUMNS", width.to_string()).ok().stdout;
    insta::assert_snapshot!(board(60).replace(&team, "TM-00000000-000"));
    for width in [60, 80, 160] {
        for command in ["board", "runs", "status"] {
            let shown = w.gov(command).args("--format table").env("COLUMNS", width.to_string()).ok().stdout;
            assert!(shown.lines().all(|line| line.chars().count() <= width), "{shown}");
        }
    }
    assert!(w.at_terminal(80, "legion gov board").contains("\x1b[3"));
    assert_eq!(w.gov("report --format table").ok().stdout, board(160));
}

#[test]
fn a_dry_run_shows_the_first_wave() {
    let w = World::governed("tasks: [{id: T1, title: First}]");
    assert_eq!(w.running("--dry-run").json()["spawns"][0]["task"], "T1");
}
