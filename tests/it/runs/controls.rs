//! The person's controls hold at every moment of a run.

use super::{ONE, PASS, WORK, by_turn, tasks, wait_until};
use crate::support::{Ran, World, until, write};

/// Makes `$HOME/NAME`, and waits for `$HOME/go`.
fn pause_at(name: &str) -> String {
    format!("{{ touch $HOME/{name}; {}; }}", wait_until("[ -e $HOME/go ]"))
}

#[test]
fn a_run_can_be_stopped_and_is_not_started_twice_during_its_first_check() {
    let w = World::planned(WORK, PASS, ONE);
    w.configure(&format!("checks: '{}; echo >>$HOME/checked'", pause_at("checking")));
    let first = w.running("").start();
    w.await_file("checking");
    w.running("").fails(3, "one-dispatcher");
    w.cmd("fleet stop").ok();
    assert_ne!(Ran::of(first).code, Some(0));
    assert_eq!(w.turns(""), 0);

    w.sh("touch ../go broken; git add -A; git commit -qm broken");
    w.running("--resume").fails(3, "target-red");
    w.sh("git revert --no-edit HEAD");
    w.assert_clean(&w.running("").json());
    assert_eq!(w.cmd("legion team list").json().as_array().unwrap().len(), 1);
}

#[test]
fn an_order_is_heard_before_its_task_lands() {
    let obeys = "! grep -q 'Add a note' $LEGION_BRIEF $HOME/refusal 2>/dev/null || touch note";
    let pause = pause_at("at");
    for (moment, before_submit, reviewer, check) in [
        ("just before the submit", pause.as_str(), "", "true"),
        ("during the submit's check", "", "", &*format!("test -z \"$LEGION_UNIT\" || {pause}")),
        ("during the review", "", pause.as_str(), "true"),
        ("during the landing check", "", "", &*format!("test -n \"$LEGION_UNIT\" -o ! -e T1 || {pause}")),
    ] {
        let developer = format!(
            "touch $HOME/refusal; {obeys}\n{before_submit}\n{WORK} 2>$HOME/refusal || {{ {obeys}; {WORK}; }}"
        );
        let w = World::planned(&developer, &format!("{reviewer}\n{PASS}"), ONE);
        w.configure(&format!("checks: {}", serde_json::json!([check])));
        let dispatcher = w.running("--format json").start();
        w.await_file("at");
        w.cmd("fleet tell T1 'Add a note'").ok();
        w.sh("touch ../go");
        w.assert_clean(&Ran::of(dispatcher).json());
        assert_eq!(
            w.sh("ls | xargs; git log --oneline --first-parent | wc -l"),
            "T1 note readme\n2",
            "{moment}"
        );
        w.assert_uncharged();
    }
}

#[test]
fn a_task_that_is_put_back_in_the_plan_runs() {
    let w = World::planned(
        &format!("test -e $HOME/go || exec legion task block $LEGION_TASK --reason why\n{WORK}"),
        PASS,
        &tasks(2),
    );
    let (file, second) = (w.home.join("plan.yaml"), "{id: T2, title: Task 2}, ");
    let whole = std::fs::read_to_string(&file).unwrap();
    w.running("").fails(3, "needs-council");
    write(&file, whole.replace(second, ""));
    w.running("").fails(3, "needs-council");
    write(&file, whole);
    w.sh("touch ../go");
    w.answer("--approve");
    w.assert_clean(&w.running("").json());
    assert_eq!(w.sh("ls | xargs"), "T1 T2 readme");
}

#[test]
fn a_ship_stops_on_time_though_its_dispatcher_is_gone() {
    for (limit, logged) in
        [("deadline: 1m", "passed its deadline"), ("budget: {time: 1m}", "the budget was spent")]
    {
        let hangs =
            by_turn("T1,1) sleep 600 & echo $! >$HOME/pid; kill -INT $(cat $HOME/dispatcher); wait ;;");
        let w = World::planned(
            &format!("{}; {hangs}\n{WORK}", wait_until("[ -s $HOME/dispatcher ]")),
            PASS,
            &format!("{ONE}\n{limit}"),
        );
        let dispatcher = w.running("").start();
        write(&w.home.join("dispatcher"), dispatcher.id().to_string());
        assert_ne!(Ran::of(dispatcher).code, Some(0));
        w.skip_minutes(2);
        until("the ship to be ended", || {
            w.sh("ps -o state= -p $(cat ../pid) | grep -v Z || true").is_empty()
        });
        until("its end to be recorded", || {
            w.cmd("legion who")
                .json()
                .as_array()
                .unwrap()
                .iter()
                .all(|unit| unit["spawnedBy"].is_null() || unit["status"] == "exited")
        });
        w.running("--resume").run();
        assert!(w.team_log().contains(logged), "{}", w.team_log());
    }
}

#[test]
fn an_agents_words_about_a_full_disk_halt_nothing() {
    let w = World::planned(
        &format!("{}\n{WORK}", by_turn("T1,*) echo 'OSError: No space left on device'; exit 1 ;;")),
        PASS,
        &tasks(2),
    );
    w.configure("");
    let said = w.running("").fails(3, "needs-council");
    assert!(said.contains("T1 is blocked") && !w.team_log().contains("full disk"), "{said}");
    assert_eq!(
        (w.turns("developer T1"), w.outcomes()),
        (3, vec!["needs you".to_owned(), "landed".to_owned()])
    );
}

#[test]
fn a_check_that_prints_without_end_leaves_the_hub_small() {
    let verifies =
        "legion verify >$HOME/said 2>&1; du -sk $LEGION_ROOT | cut -f1 >$HOME/size; touch $HOME/quiet";
    let w = World::planned(&format!("{verifies}; {WORK}"), PASS, ONE);
    w.cast("developer", "harness: claude, command: developer");
    w.configure(
        "checks: test -z \"$LEGION_UNIT\" -o -e $HOME/quiet || { head -c 30000000 /dev/zero; echo The end; }",
    );
    w.assert_clean(&w.running("").json());
    assert!(w.sh("cat ../size").parse::<u32>().unwrap() < 4000);
    w.sh("test $(wc -c <../said) -lt 2000000; grep -aq 'The end' ../said");
}
