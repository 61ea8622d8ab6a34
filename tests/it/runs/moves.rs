//! What an agent does when something is in its way: it asks, waits for a sibling, or files a follow-up.

use serde_json::json;

use super::{BLOCK, ONE, PASS, WORK, by_turn, tasks, wait_until};
use crate::support::{Ran, World, column, text, until};

/// A world whose developer is a stand-in for Claude Code in print mode. Each launch's arguments are kept.
fn with_an_agent(cases: &str, reviewer: &str, plan: &str) -> World {
    let w = World::planned("", reviewer, plan);
    let hello = r#"{"type": "assistant", "session_id": "talk-'$LEGION_TASK'", "message": {"content": [{"type": "text", "text": "Hello"}]}}"#;
    let keep = "printf '%s ' \"$@\" >$HOME/args-$LEGION_TASK; cp $LEGION_BRIEF $HOME/brief-$LEGION_TASK";
    w.role("agent", &format!("{keep}; echo '{hello}'\n{}", by_turn(cases)));
    w.stand_in("claude", "[ $1 = -p ] && exec agent \"$@\"");
    w.cast("developer", "harness: claude");
    w
}

#[test]
fn a_question_has_options_and_its_answer_resumes_the_conversation() {
    let ask =
        "touch draft; legion task block T1 --reason 'Which database?' --option SQLite --option Postgres";
    let w = with_an_agent(&format!("T1,1) {ask} ;;\n*) {WORK} ;;"), PASS, ONE);
    w.running("").fails(3, "needs-council");
    assert_eq!(w.cmd("fleet needs").json()[0]["options"], json!(["SQLite", "Postgres"]));
    w.answer("--answer 2");
    w.assert_clean(&w.running("--resume").json());
    let args = w.sh("cat ../args-T1");
    assert!(
        ["--resume talk-T1", "Which database?", "ruled: Postgres"].iter().all(|words| args.contains(words)),
        "{args}"
    );
    assert_eq!(w.sh("ls | xargs"), "T1 draft readme");
}

#[test]
fn an_answer_finds_what_landed_meanwhile_merged_and_reaches_the_final_review() {
    let cases = format!(
        "T1,1) legion task block T1 --reason 'How much?' ;;\nT1,*) ls >$HOME/found; {WORK} ;;\n*) {WORK} ;;"
    );
    let w = with_an_agent(&cases, &format!("cp $LEGION_BRIEF $HOME/review-$LEGION_TASK; {PASS}"), &tasks(2));
    w.running("").fails(3, "needs-council");
    w.answer("--answer Ninety");
    w.assert_clean(&w.running("--resume").json());
    assert_eq!(w.sh("xargs <../found"), "T2 readme");
    assert!(w.sh("cat ../args-T1").contains("landed meanwhile"));
    assert!(w.sh("cat ../review-FINAL").contains("ruled: Ninety"));
}

#[test]
fn a_doubt_outlives_a_later_summary() {
    let doubts =
        "echo >T1; git add -A; git commit -qm draft; legion task submit T1 --summary 'Doubt: rounds down'";
    let reviewer = by_turn(&format!("T1,1) {BLOCK} ;;\n*) {PASS} ;;"));
    let w = with_an_agent(&format!("T1,1) {doubts} ;;\n*) {WORK} ;;"), &reviewer, ONE);
    w.assert_clean(&w.running("").json());
    assert_eq!(w.turns("developer"), 2);
    assert_eq!(w.cmd("fleet report").ok().stdout.matches("Doubt: rounds down").count(), 1);
}

#[test]
fn work_that_is_sent_back_goes_on_in_its_conversation_and_its_brief_has_its_past() {
    let w =
        with_an_agent(&format!("*) {WORK} ;;"), &by_turn(&format!("T1,1) {BLOCK} ;;\n*) {PASS} ;;")), ONE);
    w.assert_clean(&w.running("").json());
    let (args, brief) = (w.sh("cat ../args-T1"), w.sh("cat ../brief-T1"));
    assert!(
        args.contains("--resume talk-T1") && args.contains("Not so") && !args.contains("Compliance"),
        "{args}"
    );
    assert!(brief.contains("shows: work") && brief.contains("│ did "), "{brief}");
}

#[test]
fn a_question_by_mail_frees_the_seat_whether_it_is_awaited_or_not() {
    for wait in ["legion mail await", "exit 0"] {
        let ask = format!("legion mail send --to council --body 'Which database?'; {wait}");
        let developer = by_turn(&format!("T1,1) {ask} ;;\n*) cp $LEGION_BRIEF $HOME/brief; {WORK} ;;"));
        let w = World::planned(&developer, PASS, &tasks(2));
        assert!(w.running("--max 1").fails(3, "needs-council").contains("Which database?"));
        assert_eq!((w.outcomes(), w.turns("developer T1")), (vec!["needs you".into(), "landed".into()], 1));
        w.answer("--answer SQLite");
        w.assert_clean(&w.running("--resume").json());
        assert!(w.sh("cat ../brief").contains("ruled: SQLite"));
    }
}

#[test]
fn a_reviewer_can_ask_too() {
    let reviewer = by_turn(&format!(
        "T1,1) legion task block T1 --reason 'Is that meant?' ;;\n*) grep -q 'It is.' $LEGION_BRIEF && {PASS} ;;"
    ));
    let w = World::planned(WORK, &reviewer, ONE);
    w.running("").fails(3, "needs-council");
    w.answer("--answer 'It is.'");
    w.assert_clean(&w.running("--resume").json());
    assert_eq!(w.turns("developer"), 1);
}

#[test]
fn a_task_waits_for_a_sibling_with_no_person_and_finds_its_work_merged() {
    let cases = format!(
        "T1,1) touch mine; git add -A; git commit -qm mine; legion task block T1 --after T2; touch $HOME/waits ;;
        T1,*) legion task block T1 --after T2 2>$HOME/again; test -e T2 && {{ {WORK}; }} ;;
        T2,*) {}; legion task block T2 --after T1 2>$HOME/ring; {WORK} ;;",
        wait_until("[ -e $HOME/waits ]"),
    );
    let w = with_an_agent(&cases, PASS, &tasks(2));
    w.assert_clean(&w.running("").json());
    assert_eq!((w.turns("developer"), w.sh("ls | xargs").as_str()), (3, "T1 T2 mine readme"));
    assert!(w.sh("cat ../args-T1").contains("You waited for T2"));
    assert!(w.sh("cat ../again").contains("complete") && w.sh("cat ../ring").contains("T2"));
}

#[test]
fn a_follow_up_and_an_answer_are_in_the_report_and_the_follow_up_is_adopted() {
    let first = "legion task request --title 'Drop the old API'; legion task submit T1 --no-change 'It is quadratic.'";
    let w = World::planned(&by_turn(&format!("T1,1) {first} ;;\n*) {WORK} ;;")), PASS, ONE);
    w.running("").ok();
    let page = w.cmd("fleet report --format table").ok().stdout;
    assert!(
        page.contains("Drop the old API")
            && page.contains("Its answer: It is quadratic.")
            && !page.contains("empty"),
        "{page}"
    );

    w.cmd("fleet add --requested F-none").fails(1, "unknown-follow-up");
    let id = text(&w.cmd("fleet report").json()["followUps"][0]["id"]);
    w.cmd("fleet add --requested").arg(id).ok();
    w.assert_clean(&w.cmd("fleet run --resume").json());
    assert_eq!(column(&w.cmd("fleet report").json()["tasks"], "title"), ["Drop the old API"]);
    assert_eq!(w.outcomes(), ["landed"]);
}

#[test]
fn notify_runs_at_once_and_once_for_each_question_and_at_the_end() {
    let cases = format!(
        "T1,1) legion task block T1 --reason Why ;;\nT2,*) {}; {WORK} ;;\n*) {WORK} ;;",
        wait_until("[ -e $HOME/go ]")
    );
    let w = World::planned(&by_turn(&cases), PASS, &tasks(2));
    w.configure(&format!("notify: ['{}', 'cat >>$HOME/notified']", wait_until("[ -e $HOME/go ]")));
    let run = w.running("").start();
    until("the question", || w.home.join("notified").exists());
    w.sh("touch ../go");
    assert_eq!(Ran::of(run).code, Some(3));
    w.running("--resume").fails(3, "needs-council");
    w.answer("--approve");
    w.running("--resume").ok();
    w.running("--resume").ok();
    let notified = w.sh("cat ../notified");
    assert_eq!(
        [notified.matches("T1 is blocked").count(), notified.matches("2 of 2 tasks landed").count()],
        [1, 1],
        "{notified}"
    );
}
