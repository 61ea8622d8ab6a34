//! Findings, scores, the trail and echoes.

use serde_json::json;

use super::{Crew, PLAN, finding};
use crate::support::{column, text};

fn in_review() -> Crew {
    let crew = Crew::new(PLAN);
    crew.submit("ada", "T1");
    crew
}

#[test]
fn a_verdict_must_be_another_members_and_must_rest_on_evidence() {
    let crew = in_review();
    crew.by("ada", "task review T1 --verdict pass").fails(3, "self-review");
    crew.by("bo", "task review T1 --verdict pass").fails(3, "not-reviewer");
    crew.by("boss", "task review T1 --verdict pass").fails(3, "not-member");
    let elsewhere = text(&crew.by("bo", "verify --format json -- echo boom").ok().json()["id"]);
    for evidence in [
        "",
        "evidence: trust me",
        "evidence: {at: 'readme:99'}",
        "evidence: {file: none.png}",
        &format!("evidence: {{receipt: {elsewhere}}}"),
    ] {
        let findings = format!("finding: bad\nseverity: error\norigin: code\n{evidence}");
        assert!(
            crew.review("T1", "--verdict block", &findings)
                .fails(3, "block-needs-error")
                .contains("downgraded")
        );
    }
    crew.review("T1", "--verdict warn", "finding: x\nseverity: warning").fails(3, "origin-required");
    crew.review("T1", "--verdict warn --unmet 1", "").fails(3, "unmet-needs-error");
    crew.review("T1", "--verdict pass", &finding("bad", "error", "code")).fails(3, "error-needs-block");
    assert!(
        crew.review("T1", "--verdict pass", "- finding: x\n  score: 100")
            .fails(1, "bad-findings")
            .contains("finding 1")
    );
    assert_eq!(crew.state("T1"), "in_review");
}

#[test]
fn the_score_is_computed_and_the_excerpt_is_taken_from_the_pinned_commit() {
    let crew = in_review();
    crew.commit("ada", "echo later >readme");
    let findings = "\u{feff}Findings:\r\n- Finding: slow\r\n  Severity: ERROR\r\n  Origin: Code\r\n  Evidence: {At: 'readme:1-40'}\r\n";
    let sent_back = crew.review("T1", "--verdict warn --unmet 2", findings).json();
    assert_eq!(
        json!([sent_back["score"], sent_back["status"], sent_back["loops"]]),
        json!([50, "in_progress", 1])
    );
    assert_eq!(sent_back["findings"][0]["evidence"]["excerpt"], "shop");
    assert_eq!(sent_back["compliance"]["trailUpdated"], true);
    assert!(crew.kinds("ada").contains(&"task_review_findings".to_owned()));
    assert!(crew.by("ada", "task show T1").ok().stdout.contains("Open: DT-0001"));

    crew.submit("ada", "T1");
    let findings =
        ["naming", "a stale comment", "dead code"].map(|what| finding(what, "warning", "code")).concat()
            + &finding("one day", "error", "defer");
    let passed = crew.review("T1", "--verdict warn", &findings).json();
    assert_eq!(json!([passed["score"], passed["status"], passed["trail"]]), json!([91, "passed", []]));
    assert_eq!(column(&crew.by("ada", "trail list").json(), "trigger"), ["review", "resolution"]);
    assert_eq!(column(&crew.by("ada", "task backlog").json(), "text"), ["one day"]);
}

#[test]
fn faults_of_the_spec_and_the_intent_block_the_task_and_go_to_those_who_can_mend_them() {
    for (origin, told, rule) in [("spec", "bo", "not-lead"), ("intent", "boss", "not-council")] {
        let crew = Crew::unformed();
        crew.forming(PLAN).args("--lead bo").ok();
        crew.submit("ada", "T1");
        let blocked = crew.review("T1", "--verdict block", &finding("unclear", "error", origin)).json();
        assert_eq!(
            json!([blocked["status"], blocked["loops"], blocked["trail"][0]["routedTo"]]),
            json!(["blocked", 0, told])
        );
        assert!(crew.kinds(told).contains(&"task_review_findings".to_owned()));
        crew.by("ada", "task unblock T1").fails(3, rule);
        let freed = match origin {
            "spec" => crew.by(told, "task unblock T1"),
            _ => crew
                .cmd("fleet decide --answer Yes")
                .arg(crate::support::text(&crew.cmd("fleet needs").json()[0]["id"])),
        };
        freed.ok();
        assert_eq!(crew.state("T1"), "in_progress");
    }
}

#[test]
fn the_third_rejection_locks_a_task_until_a_ruling() {
    let crew = Crew::new(PLAN);
    for what in ["it leaks", "off by one", "wrong status code"] {
        crew.submit("ada", "T1");
        crew.review("T1", "--verdict block", &finding(what, "error", "code")).ok();
    }
    assert!(crew.kinds("boss").contains(&"task_locked".to_owned()));
    for (who, line) in
        [("ada", "task submit T1 --summary x"), ("boss", "task retry T1"), ("boss", "task unblock T1")]
    {
        crew.by(who, line).fails(3, "task-locked");
    }
    crew.by("ada", "task resolve T1 --ruling fine").fails(3, "not-orchestrator");
    let ruled = crew.by("boss", "task resolve T1 --ruling 'Use a queue.'").json();
    assert_eq!(json!([ruled["status"], ruled["loops"]]), json!(["in_progress", 0]));
    crew.complete("ada", "T1");
}

#[test]
fn each_kind_of_echo_locks_at_once_and_pauses_the_team() {
    let cite = |crew: &Crew, what: &str| {
        let receipt = crew.by("ada", "verify --format json -- echo same failure").ok().json();
        format!(
            "{{finding: {what}, severity: error, origin: code, evidence: {{receipt: {}}}}}",
            receipt["id"]
        )
    };
    for kind in ["words", "output", "resubmission"] {
        let crew = in_review();
        crew.review("T1", "--verdict block", &cite(&crew, "The bucket leaks tokens")).ok();
        if kind == "resubmission" {
            crew.by("ada", "task submit T1 --summary 'Did  T1'").fails(3, "echo");
        } else {
            crew.submit("ada", "T1");
            let again = if kind == "words" {
                finding("the  bucket leaks TOKENS!", "error", "code")
            } else {
                cite(&crew, "Something else")
            };
            assert_eq!(crew.review("T1", "--verdict block", &again).json()["compliance"]["echoCount"], 1);
        }
        let team = || crew.by("boss", "team show").json();
        assert_eq!(
            json!([crew.state("T1"), team()["status"], team()["echoes"]]),
            json!(["locked", "paused", 1]),
            "{kind}"
        );
        crew.by("boss", "task resolve T1 --ruling 'Go on.'").ok();
        assert_eq!(team()["status"], "active");
    }
}

#[test]
fn how_alike_an_echo_must_be_is_set_when_the_team_forms() {
    let crew = Crew::unformed();
    let set = |likeness: &str| {
        for key in ["team.echoFinding", "team.echoHandoff"] {
            crew.0.cmd(&format!("legion config set {key} {likeness}")).ok();
        }
    };
    set("1");
    crew.forming(PLAN).ok();
    set("0.1");
    let block = |words| crew.review("T1", "--verdict block", &finding(words, "error", "code")).json();
    crew.by("ada", "task claim T1").ok();
    crew.commit("ada", "echo more >>work");
    let submit = |end| format!("task submit T1 --summary 'The bucket holds its tokens now{end}'");
    crew.by("ada", &submit(".")).ok();
    block("The bucket leaks tokens");
    crew.by("ada", &submit("!")).ok();
    assert_eq!(block("The bucket leaks tokens!")["compliance"]["echoCount"], 0);
    crew.by("ada", &submit("!")).fails(3, "echo");
}

#[test]
fn the_final_reviews_errors_become_tasks() {
    let crew = Crew::new(PLAN);
    crew.complete("ada", "T1");
    crew.complete("bo", "T2");
    assert_eq!(crew.state("FINAL"), "in_review");
    crew.by("ada", "task review FINAL --verdict pass").fails(3, "not-reviewer");
    crew.review("FINAL", "--verdict block", &finding("They disagree", "error", "code")).ok();
    assert_eq!(json!([crew.task("F1")["title"], crew.state("FINAL")]), json!(["They disagree", "pending"]));
    crew.complete("ada", "F1");
    crew.pass("FINAL");
    crew.by("boss", "team gate").ok();
}

#[test]
fn a_planning_team_hides_work_until_all_have_submitted_and_reviews_in_a_ring() {
    let crew = Crew::unformed();
    crew.forming("tasks: [{id: a, title: a, assigned_to: ada}, {id: b, title: b, assigned_to: bo}]")
        .args("--preset planning")
        .ok();
    crew.submit("ada", "a");
    assert!(
        !crew.by("bo", "task show a").ok().stdout.contains("did a")
            && !crew.kinds("bo").contains(&"task_ready_for_review".to_owned())
    );
    crew.by("bo", "task review a --verdict pass").fails(3, "work-sealed");
    crew.submit("bo", "b");
    assert_eq!(crew.by("bo", "task review a --verdict pass").json()["handoff"], "did a");
    crew.by("ada", "task review b --verdict pass").fails(3, "not-reviewer");
    crew.review("b", "--verdict pass", "").ok();
}
