//! Random governed runs, in which the ledger must pay only for what has integrated.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{CAST, Game, command, finding, review, spec, submission};
use crate::base::name::Word;
use crate::team::governance::ledger::{Fate, START};
use crate::team::governance::{Award, GovCommand, Ruling, Stage, Terms, Wanted};
use crate::team::rules::stages;
use crate::team::{Command, RunEvent, Status, Task, TaskSpec, Team, Verdict};

/// What the open wave asks for, done well or badly; else whatever would move the run on.
pub(super) fn likely(team: &Team, dice: usize) -> Command {
    let run = team.governance.as_ref().unwrap();
    let ruling = |task: &Task, verdict| Ruling {
        task: task.id().clone(),
        verdict,
        evidence: "seen".into(),
        adjust: vec![(team.seats[dice % 4].name.clone(), (dice % 41) as i32 - 20)],
    };
    let wave = run.wave.as_ref().filter(|_| run.open);
    let waiting = wave.and_then(|wave| {
        team.tasks.iter().find(|task| wave.tasks.contains(task.id()) && stages::wants(team, task, wave.stage))
    });
    let Some((task, stage)) = waiting.zip(run.stage()) else {
        return match team.tasks.iter().find(|task| {
            matches!(task.status, Status::Locked | Status::Blocked) && !task.is_before_the_inspector()
        }) {
            Some(task) => Command::Gov(GovCommand::Resolve(ruling(task, Award::ALL[dice % 2]))),
            None if team.paused.is_some() => Command::Resume,
            None => Command::Gov(GovCommand::Dispatch(None)),
        };
    };
    let (id, fails) = (task.id().clone(), dice.is_multiple_of(3));
    match stage {
        Stage::Dev if task.status == Status::Pending => Command::Claim { task: Some(id) },
        Stage::Dev if fails && task.loops > 0 => Command::Dispute { task: id, reason: "no".into() },
        Stage::Dev | Stage::Fix => submission(task, dice, true),
        Stage::Review | Stage::Test if fails => {
            review(task, Verdict::Block, vec![finding(1 + dice % 4)], vec![])
        }
        Stage::Review | Stage::Test => review(task, Verdict::Pass, vec![], vec![]),
        Stage::Inspect => Command::Gov(GovCommand::Rule(ruling(task, Award::ALL[dice % 3]))),
        Stage::Settle | Stage::Integrate => {
            let commit = task.submission.as_ref().unwrap().commit.clone();
            Command::Run(if fails {
                RunEvent::Held {
                    race: None,
                    task: id,
                    commit,
                    why: crate::team::Fault::Conflict { files: Vec::new() },
                    log: String::new(),
                }
            } else {
                RunEvent::Landed {
                    task: id,
                    commit,
                    target: "main".into(),
                    result: None,
                    resolved: Vec::new(),
                }
            })
        }
    }
}

fn assert_only_integrated_gains_count(team: &Team) {
    let run = team.governance.as_ref().unwrap();
    for each in run.ledger.movements.iter() {
        assert_eq!(each.amount < 0, each.fate == Fate::Booked, "{each:?}");
        assert!(each.fate != Fate::Released || run.integrated.contains(&each.phase), "{each:?}");
        assert!(each.fate != Fate::Escrow || !run.integrated.contains(&each.phase), "{each:?}");
    }
    for phase in &run.integrated {
        assert!(
            stages::tasks_of(team, *phase)
                .all(|task| task.landed.is_some() || task.status == Status::Deferred)
        );
    }
    for balance in run.ledger.balances(team) {
        assert!(
            balance.confirmed > 0 && (balance.confirmed <= START || !run.integrated.is_empty()),
            "{balance:?}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(6), failure_persistence: None, max_shrink_iters: 0, ..ProptestConfig::default() })]

    #[test]
    fn no_gain_is_confirmed_before_its_phase_integrates_and_replay_gives_the_same_balances(
        tasks in 1..6usize,
        moves in proptest::collection::vec((0..400usize, 0..100_000usize), 400),
    ) {
        let terms = Terms::new(&Wanted { reworks: Some(5), dispatches: Some(1000), ..Wanted::default() }, &Default::default());
        let plain = |n| TaskSpec { assigned_to: None, criteria: vec![], ..spec(n) };
        let mut game = Game::formed((0..tasks).map(plain).collect(), None, "boss", Some(terms));
        for (kind, dice) in moves {
            // One move in ten is any command at all, short of changing the tasks or the seats, or dissolving.
            let command = if kind < 37 || (40..42).contains(&kind) { command(&game.team, kind, dice) } else { likely(&game.team, dice) };
            CAST.iter().chain(&["legion"]).any(|by| game.play(by, &command).is_ok());
            assert_only_integrated_gains_count(&game.team);
        }
        let replayed = game.replay();
        let [live, again] = [&game.team, &replayed].map(|team| team.governance.as_ref().unwrap());
        prop_assert!(live.integrated.len() + live.ledger.movements.len() > 0);
        prop_assert_eq!(live.ledger.balances(&game.team), again.ledger.balances(&replayed));
        prop_assert_eq!(live, again);
    }
}
