//! Seeded nights that mix renames, generated files, squashed histories, the person's reverts and kills.
//!
//! The checker uses none of our code. It believes only the report, a fresh clone and its own record of the plan.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::PASS;
use crate::support::{Ran, World, column, until, write};

const TASKS: usize = 6;

/// Set-up generates `gen/names` from `schema`. The check builds each module into `dist`, which it never empties.
const SETUP: &str = "mkdir -p gen; cat schema/* >gen/names";
const CHECK: &str = "mkdir -p dist; cp src/* dist; for user in uses/*; do test -e dist/$(cat $user); done
for name in $(cat gen/names); do test -e uses/$name; done";

/// What each kind of task does. The first try of those that are marked passes only beside stale files.
const DEVELOPER: &str = r#"t=$LEGION_TASK; tries=$(grep -c "^developer $t$" $HOME/turns)
git reset -q --hard main; sh -ec "$(cat check.sh)"
case $(cat $HOME/kind-$t),$tries in
    rename,1) git mv src/$t src/$t-new ;;
    rename,*) git mv src/$t src/$t-new; echo $t-new >uses/$t ;;
    schema,1) echo $t-typo >schema/$t ;;
    schema,*) echo $t >schema/$t ;;
    patch,1) touch dist/$t-extra; echo $t-extra >uses/$t ;;
esac
echo $t >done-$t; git add -A; git commit -qm "$t"; legion task submit $t --summary "try $tries""#;

fn night(seed: u8) {
    let mut dice = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
    let mut roll = |sides: usize| dice.next_u32() as usize % sides;
    let w = World::planned(DEVELOPER, PASS, &super::tasks(TASKS));
    let ids: Vec<String> = (1..=TASKS).map(|n| format!("T{n}")).collect();
    for id in &ids {
        write(&w.home.join(format!("kind-{id}")), ["rename", "schema", "patch", "plain"][roll(4)]);
        write(&w.repo.join("src").join(id), format!("module {id}\n"));
        write(&w.repo.join("uses").join(id), id);
    }
    w.commit(&[
        (".gitignore", "dist\ngen\n"),
        ("schema/base", "T1\n"),
        ("setup.sh", SETUP),
        ("check.sh", CHECK),
    ]);
    let method = ["merge", "squash", "rebase"][usize::from(seed) % 3];
    w.configure(&format!(
        "setup: sh -e setup.sh\nchecks: sh -e check.sh\nland.method: {method}\nteam.loops: 9"
    ));

    let steps =
        || w.cmd("legion team list").json()[0]["id"].as_str().map_or(0, |_| w.team_log().lines().count());
    for _ in 0..3 {
        let (goal, mut dispatcher) = (steps() + 3 + roll(20), w.running("--resume").start());
        until("the run to get on", || dispatcher.try_wait().unwrap().is_some() || steps() >= goal);
        let _ = dispatcher.kill();
        Ran::of(dispatcher);
    }
    w.running("--resume").ok();
    assert_eq!(check(&w), ids, "seed {seed}");

    let reverted = &ids[roll(TASKS)];
    let parent = if method == "merge" { "-m 1" } else { "" };
    w.sh(&format!(
        "git revert --no-edit {parent} $(git log -1 --format=%H --grep '^Legion-Task: {reverted} ')"
    ));
    assert_eq!(check(&w).len(), TASKS - 1, "seed {seed}");
    assert_eq!(w.running("").json()["landed"], serde_json::json!([reverted]), "seed {seed}");

    w.sh("git reset -q --soft $(git log -1 --format=%H --diff-filter=A -- check.sh); git commit -qm 'The night, squashed'");
    assert_eq!(check(&w), [reverted.as_str()], "seed {seed}");
    assert_eq!(w.sh("ls done-* | wc -l"), TASKS.to_string());
}

/// Asserts that a fresh clone passes, and holds just those tasks of the last run that its report calls landed.
/// Returns them.
fn check(w: &World) -> Vec<String> {
    w.sh("rm -rf ../fresh; git clone -q . ../fresh; cd ../fresh; sh -e setup.sh; sh -e check.sh");
    let report = w.cmd("fleet report").json();
    let mut landed = Vec::new();
    for (id, outcome) in column(&report["tasks"], "id").into_iter().zip(column(&report["tasks"], "outcome")) {
        let has = |file: String| w.home.join("fresh").join(file).exists();
        let is_whole = match w.sh(&format!("cat ../kind-{id}")).as_str() {
            "rename" => has(format!("src/{id}-new")) && !has(format!("src/{id}")),
            "schema" => has(format!("schema/{id}")),
            _ => true,
        };
        assert_eq!(has(format!("done-{id}")) && is_whole, outcome == "landed", "{id} is {outcome}");
        if outcome == "landed" {
            landed.push(id);
        }
    }
    landed
}

/// `NIGHTS` asks for more than one with each way of landing.
#[test]
fn a_fresh_clone_passes_and_holds_what_the_report_calls_landed() {
    for each in 0..std::env::var("NIGHTS").map_or(3, |nights| nights.parse().unwrap()) {
        night(each);
    }
}
