//! From a plan to landed work.

use serde_json::json;

use super::{CHAIN, ONE, PASS, WORK};
use crate::support::{World, column, text, until, write};

#[test]
fn a_plan_is_built_reviewed_and_landed_in_dependency_order() {
    let w = World::planned(&format!("[ $LEGION_TASK != T2 ] || test -e T1 || exit 1\n{WORK}"), PASS, CHAIN);
    let dry = w.running("--dry-run").json();
    assert_eq!(
        (column(&dry["spawns"], "task"), &dry["later"]),
        (vec!["T1".to_owned(), "T3".to_owned()], &json!(["T2"]))
    );
    assert!(!w.hub.exists());
    w.assert_clean(&w.running("").json());
    assert_eq!(w.sh("ls"), "T1\nT2\nT3\nreadme");
    assert_eq!((w.turns("developer"), w.turns("reviewer"), w.turns("reviewer FINAL")), (3, 4, 1));
}

#[test]
fn what_cannot_work_is_refused_before_anything_is_spawned() {
    let w = World::new();
    let refused = |plan: &str, exit, code| {
        write(&w.home.join("plan.yaml"), plan);
        w.running("")
            .env(
                "PATH",
                w.home.join("only").display().to_string()
                    + ":"
                    + crate::support::LEGION.trim_end_matches("legion"),
            )
            .fails(exit, code)
    };
    w.path_with_only(&["git", "sh"]);
    let roles = "roles: {developer: {command: 'true'}}";
    refused("tasks: [", 1, "bad-plan");
    refused(roles, 1, "bad-plan");
    assert!(refused(ONE, 1, "bad-plan").contains("roles"));
    assert!(
        refused(
            &format!("{ONE}\nchecks: ['true']\nroles: {{developer: {{harness: codex}}}}"),
            1,
            "no-harness"
        )
        .contains("codex")
    );
    refused(&format!("{ONE}\n{roles}"), 3, "no-check");
    refused(&format!("{ONE}\n{roles}\nchecks: ['false']"), 3, "target-red");
    refused(&format!("{roles}\ntasks: [{{id: A, title: a, depends_on: A}}]"), 3, "dependency-cycle");
    assert_eq!((w.cmd("legion team list").json(), w.cmd("legion who --all").json()), (json!([]), json!([])));
    assert_eq!(w.sh("git branch; git worktree list | wc -l"), "* main\n1");
}

#[test]
fn rework_goes_on_in_the_same_worktree_with_the_findings_in_its_brief() {
    let picky = format!(
        "[ $(wc -l <T1) = 2 ] && exec {PASS}\n\
         echo '{{finding: Too short, severity: error, origin: code, evidence: {{at: T1}}}}' | legion task review T1 --verdict block --findings -"
    );
    let w = World::planned(&format!("cp $LEGION_BRIEF $HOME/brief\n{WORK}"), &picky, ONE);
    w.assert_clean(&w.running("--into next").json());
    assert_eq!(w.sh("git show next:T1 | wc -l; ls"), "2\nreadme");
    let brief = w.sh("cat ../brief");
    for wanted in ["Too short", "Check: test ! -e broken", "legion task submit T1 --summary", "DT-0001"] {
        assert!(brief.contains(wanted), "{wanted}: {brief}");
    }
}

#[test]
fn a_question_of_intent_waits_for_the_morning_and_the_run_goes_on() {
    let asks = format!(
        "[ -e $HOME/asked -o $LEGION_TASK != T1 ] && exec {PASS}\ntouch $HOME/asked\n\
         echo '{{finding: Is this wanted, severity: error, origin: intent, evidence: {{at: T1}}}}' | legion task review T1 --verdict block --findings -"
    );
    let w = World::planned(&format!("cp $LEGION_BRIEF $HOME/brief-$LEGION_TASK\n{WORK}"), &asks, CHAIN);
    w.cmd("legion config set notify 'cat >>$HOME/notified'").ok();
    assert!(w.running("").fails(3, "needs-council").contains("Is this wanted"));
    assert_eq!(w.sh("ls; grep -c 'fleet decide' ../notified"), "T3\nreadme\n1");
    w.running("").fails(3, "one-dispatcher");

    let need = w.cmd("fleet needs").json()[0].clone();
    assert_eq!(need["holds"], json!(["T1", "T2"]));
    let decided = w.cmd("fleet decide --answer 'Yes, keep it'").arg(text(&need["id"])).ok();
    assert!(decided.stderr.contains("fleet run --resume"));
    w.assert_clean(&w.cmd("fleet run --resume").json());
    assert!(w.sh("cat ../brief-T1").contains("The Council ruled: Yes, keep it"));
}

#[test]
fn a_ship_can_neither_judge_nor_land_its_own_work() {
    let tries = "for c in 'legion task review T1 --verdict pass' 'legion task accept T1' 'fleet land --into main --no-check'; \
                 do env -u LEGION_UNIT $c; echo $? >>$HOME/codes; done";
    let w = World::planned(
        &format!("{WORK}\n{tries}"),
        &format!("until [ $(wc -l <$HOME/codes) = 3 ]; do sleep 0.1; done; {PASS}"),
        ONE,
    );
    w.sh("touch ../codes; echo 'checks: [test -e readme]' >.legion.yaml; git add -A; git commit -qm checks");
    w.assert_clean(&w.running("").json());
    assert_eq!(w.sh("cat ../codes"), "3\n3\n3");
}

#[test]
fn ticks_alone_finish_a_plan() {
    let w = World::planned(WORK, PASS, ONE);
    let team = text(&w.cmd("legion team form --plan ../plan.yaml").json()["id"]);
    let tick = || w.cmd(&format!("fleet tick --mux headless --team {team}")).json();
    until("the team to end", || tick()["status"] == "dissolved");
    w.assert_clean(&tick());
}

#[test]
fn a_pull_request_is_opened_once_from_the_fetched_upstream() {
    let w = World::planned(WORK, PASS, ONE);
    w.stand_in("gh", "[ $2 = create ] || exit 0; printf '%s\\n' \"$@\" >>$HOME/gh; shift 11; cat \"$1\" >$HOME/body; echo https://forge.example/pull/1");
    w.sh("touch newer; git add -A; git commit -qm newer; git clone -q --bare . ../remote; git remote add origin ../remote; git reset -q --hard HEAD~");
    let result = w.running("--pr").json();
    w.assert_clean(&result);
    assert_eq!(result["pullRequest"], "https://forge.example/pull/1");
    let branch = text(&result["into"]);
    assert_eq!(
        w.sh(&format!("ls; git -C ../remote ls-tree --name-only {branch}")),
        "readme\nT1\nnewer\nreadme"
    );
    w.running("--resume").ok();
    assert_eq!(
        w.sh("head -n 8 ../gh | xargs; wc -l <../gh"),
        format!("pr create --base main --head {branch} --title Ship it\n12")
    );
    let body = w.sh("cat ../body");
    assert!(body.starts_with("1 of 1 task landed on fleet/") && body.contains("    T1: First"), "{body}");
}

#[test]
fn a_runs_target_is_protected_from_its_ships() {
    let early = "touch broken; git add -A; git commit -qm early
        fleet land $(git branch --show-current) --into next --check true; echo $? >$HOME/code; rm broken";
    let w = World::planned(&format!("{early}\n{WORK}"), PASS, ONE);
    w.running("--into next").ok();
    assert_eq!(w.sh("cat ../code; git log --merges --oneline next | wc -l"), "3\n1");
}

#[test]
fn a_task_that_is_added_to_a_run_needs_a_check() {
    let w = World::planned("sleep 600", PASS, "");
    let roles = "{developer: {command: developer}}";
    w.sh(&format!("echo '{{roles: {roles}, tasks: [{{id: T1, title: A, checks: ls}}]}}' >../plan.yaml"));
    w.running("--confirm").fails(1, "bad-plan");
    w.cmd("legion team form --plan ../plan.yaml").ok();
    w.cmd("fleet tick --mux headless").ok();
    assert!(w.cmd("legion task add --title B").fails(1, "bad-input").contains("no check"));
    w.cmd("legion task add --title B --check ls").ok();
}

#[test]
fn a_task_may_change_what_the_check_of_its_dependency_looked_for() {
    let tasks = "tasks: [{id: T1, title: A, checks: test -e T1}, {id: T2, title: B, depends_on: T1}]";
    let w = World::planned(&format!("rm -f T1; {WORK}"), PASS, tasks);
    w.assert_clean(&w.running("").json());
}
