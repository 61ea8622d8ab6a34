//! Runs that go wrong, and what that costs whom.

use serde_json::json;

use super::{ACCEPT, ONE, PHASES, REJECT, TEST, at_first};
use crate::runs::{PASS, WORK};
use crate::support::{World, text};

#[test]
fn two_phases_with_a_rejection_and_a_failed_test_pay_the_finders() {
    let w = World::governed(PHASES);
    w.role("reviewer", &at_first("T1", 1, REJECT, PASS));
    w.role("tester", &at_first("T3", 1, REJECT, TEST));
    w.assert_clean(&w.running("").json());
    // T1: -20 +15 +15. T3: +15 -20 +15 +15. The reviewer found one error and missed another.
    assert_eq!(w.gt(), "developer-1 135+0, developer-2 130+0, reviewer-1 100+0, tester-1 110+0");
    assert_eq!(w.gov("status").json()["dispatches"], 9 + 2 + 3);
    assert_eq!(
        w.sh("cat T1 T2 T3 | wc -l; ls ../hub/teams/*/reports | xargs"),
        "5\nfinal.md phase-1.md phase-2.md"
    );
}

#[test]
fn a_failed_integration_claws_back_the_culprits_escrow_and_no_other() {
    let w = World::governed(PHASES.rsplit_once('\n').unwrap().0);
    let clash = at_first("T2", 1, "touch right", "[ $LEGION_TASK = T1 ] && touch left || rm right");
    w.role("developer", &format!("cp $LEGION_BRIEF $HOME/brief\n{clash}\n{WORK}"));
    w.assert_clean(&w.running("").json());
    assert_eq!(w.gt(), "developer-1 130+0, developer-2 80+0, reviewer-1 100+0, tester-1 100+0");
    let status = w.gov("status").json();
    let fates = status["movements"].as_array().unwrap().iter().filter(|each| each["task"] == "T2");
    assert_eq!(
        fates.map(|each| text(&each["fate"])).collect::<Vec<_>>(),
        ["forfeited", "forfeited", "booked"]
    );
    assert_eq!(
        status["dispatches"].as_u64(),
        status["dispatchPlan"]["clean"].as_u64().map(|clean| clean + 2)
    );
    assert_eq!(w.gov("report").ok().stdout.matches("not run again").count(), 1);
    assert!(w.sh("cat ../brief").contains("git merge main"));
    assert!(w.sh("cat ../brief-inspector-T2").contains("A matter of integration"));
}

#[test]
fn a_seat_with_nothing_left_gets_a_successor_who_is_told_why() {
    let w = World::governed(&format!("{ONE}\nlimits: {{reworks: 5}}"));
    w.role("reviewer", &at_first("T1", 5, REJECT, PASS));
    w.assert_clean(&w.running("").json());
    assert_eq!(w.gt(), "developer-1 130+0, developer-2 100+0, reviewer-1 150+0, tester-1 100+0");
    assert_eq!(w.gov("status").json()["gt"][0]["generation"], 2);
    let brief = w.sh("cat ../brief-developer-T1");
    assert!(
        brief.contains("You succeed developer-1") && brief.matches("its review rejected it").count() == 5,
        "{brief}"
    );
}

#[test]
fn a_dispute_that_the_inspector_cannot_settle_reaches_the_council() {
    let w = World::governed(ONE);
    w.role("reviewer", REJECT);
    w.role("developer", &at_first("T1", 1, WORK, "legion task dispute T1 --reason 'That is what was asked'"));
    w.role(
        "inspector",
        "legion gov rule --verdict accept --evidence x --adjust reviewer-1=-21; echo $? >$HOME/code
        legion gov rule --verdict escalate --evidence 'It turns on intent' --adjust reviewer-1=-5",
    );
    assert!(w.running("").fails(3, "needs-council").contains("It turns on intent"));
    assert_eq!(w.sh("cat ../code"), "3");
    w.gov("dispatch").fails(3, "escalated");
    w.gov("pause").ok();
    assert_eq!(w.gov("pause --cancel").json()["status"], "escalated");

    let ruled =
        w.gov("resolve --ruling 'The developer is right' --verdict accept --adjust developer-1=20").json();
    assert_eq!((&ruled["status"], w.cmd("fleet needs").json()), (&json!("active"), json!([])));
    assert_eq!(w.gt(), "developer-1 80+20, developer-2 100+0, reviewer-1 95+0, tester-1 100+0");
    w.assert_clean(&w.running("--resume").json());
    assert_eq!((w.turns("reviewer"), w.turns("tester"), w.sh("ls").as_str()), (1, 1, "T1\nreadme"));
}

#[test]
fn a_claim_that_a_contract_is_broken_goes_to_the_inspector() {
    let w = World::governed(&format!("{ONE}\ncontracts: [Names stay]"));
    w.role("reviewer", &REJECT.replace("origin: code", "origin: code, contract: 1"));
    w.role("inspector", &format!("cp $LEGION_BRIEF $HOME/brief\n{ACCEPT}"));
    w.assert_clean(&w.running("").json());
    assert!(w.sh("cat ../brief").contains("contract 1 is said to be broken"));
    assert_eq!(w.turns("developer"), 1);
}

#[test]
fn a_case_that_the_inspector_never_ruled_on_goes_back_to_it() {
    let w = World::governed(&format!("{ONE}\ncontracts: [Names stay]"));
    w.role("reviewer", &REJECT.replace("origin: code", "origin: code, contract: 1"));
    w.role("inspector", &at_first("T1", 3, "exit 1", ACCEPT));
    w.running("").fails(3, "needs-council");
    w.cmd("fleet decide --approve").arg(text(&w.cmd("fleet needs").json()[0]["id"])).ok();
    assert_eq!(w.cmd("fleet needs").json(), json!([]));
    w.assert_clean(&w.running("--resume").json());
    assert_eq!((w.turns("developer"), w.turns("inspector")), (1, 4));
}
