//! A stored team is the same from its checkpoint as from its journal, whatever has become of the checkpoint.

use std::fs;

use super::*;
use crate::hub::Hub;
use crate::team::governance::{Terms, Wanted};
use crate::team::store::Teams;
use crate::team::text::{card, next};
use crate::unit::Roster;

/// Enough for several pages, and for a checkpoint from the first line on.
const TASKS: usize = 200;

fn form(teams: Teams, governed: Option<Terms>, spec: impl Fn(usize) -> TaskSpec, tasks: usize) -> TeamId {
    let Team { charter, seats, .. } = Game::formed(vec![spec(0)], None, "boss", governed).team;
    let (team, tasks) = (Team::new(charter.clone()), (0..tasks).map(spec).collect());
    for holder in seats.iter().flat_map(|seat| &seat.unit) {
        // A record that cannot be read is not taken for a dead unit's.
        fs::create_dir_all(teams.roster.file(&holder.id, "unit.json")).unwrap();
    }
    let form = Command::Form { charter: Box::new(charter), seats, tasks, run_config: None };
    teams.create(team, &party("boss"), &form).unwrap().team.id().clone()
}

fn play(teams: Teams, id: &TeamId, command: &Command) -> bool {
    CAST.iter().chain(&["legion"]).any(|by| teams.change(id, &party(by), |_| Ok(command.clone())).is_ok())
}

fn replayed(teams: Teams, id: &TeamId) -> Team {
    teams.follow(id, |_, _| {}).unwrap().unwrap()
}

/// The searches come first, while they still have to go by the summaries.
fn assert_as_replayed(teams: Teams, id: &TeamId) -> Team {
    let (cached, whole) = (teams.load(id).unwrap().unwrap(), replayed(teams, id));
    let answers = |team: &Team| {
        let ready: Vec<_> = team.ready().map(|task| task.id().clone()).collect();
        (
            ready,
            ["boss", "dev1", "rev"]
                .map(|by| (next::commands(team, &party(by)), card::card(team, &party(by)))),
        )
    };
    assert_eq!(answers(&cached), answers(&whole));
    assert!(cached == whole);
    assert_eq!(fs::read_to_string(teams.file(id, "tasks.yaml")).unwrap(), plan::task_list(&whole));
    whole
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2, rng_seed: RngSeed::Fixed(8), failure_persistence: None, max_shrink_iters: 0, ..ProptestConfig::default() })]

    #[test]
    fn after_any_commands(moves in proptest::collection::vec((0..42usize, 0..100_000usize), 40)) {
        let terms = Terms::new(&Wanted { dispatches: Some(1000), ..Wanted::default() }, &Default::default());
        for (governed, tasks) in [(None, TASKS), (Some(terms), 8)] {
            let (_dir, hub) = Hub::scratch();
            let teams = Teams::of(Roster::of(&hub));
            let plain = |n| TaskSpec { touches: vec![], criteria: vec![], description: Some("Do it. ".repeat(4000 / tasks)), assigned_to: spec(0).assigned_to, ..spec(n) };
            let id = form(teams, governed, plain, tasks);
            let mut reading = teams.read(&id).unwrap().unwrap();
            for (kind, dice) in &moves {
                // Nearly every task is pending, so few commands would be let through unless some were claimed.
                play(teams, &id, &Command::Claim { task: Some(TaskId::numbered('T', dice / 7 % tasks)) });
                let team = assert_as_replayed(teams, &id);
                teams.catch_up(&mut reading, |_| {}).unwrap();
                assert!(reading.team == team);
                let is_random = team.governance.is_none() || kind % 4 == 0;
                play(teams, &id, &if is_random { command(&team, *kind, *dice) } else { ledger::likely(&team, *dice) });
            }
            assert!(teams.file(&id, "checkpoint").exists());
            assert!(reading.position.entries > 10, "{:?}", reading.position);
        }
    }
}

#[test]
fn a_damaged_stale_or_missing_one_changes_nothing() {
    let (_dir, hub) = Hub::scratch();
    let teams = Teams::of(Roster::of(&hub));
    let id = form(teams, None, |n| TaskSpec { touches: vec![], ..spec(n) }, TASKS);
    let [file, journal] = ["checkpoint", "journal.jsonl"].map(|name| teams.file(&id, name));
    let [first, first_line] = [&file, &journal].map(|file| fs::read(file).unwrap());
    let zeroed = |at: usize| [&first[..at], &[0; 64], &first[at + 64..]].concat();
    let mut spoiled: Vec<_> = (0..first.len() - 64).step_by(first.len() / 8).map(zeroed).collect();
    spoiled.extend([Vec::new(), first[..first.len() / 2].to_vec(), first.clone()]);
    for (bytes, n) in spoiled.iter().zip((0..).step_by(12)) {
        fs::write(&file, bytes).unwrap();
        assert_as_replayed(teams, &id);
        fs::write(&file, bytes).unwrap();
        assert!(play(teams, &id, &Command::Claim { task: Some(TaskId::numbered('T', n)) }));
    }
    fs::remove_file(&file).unwrap();
    assert!(play(teams, &id, &Command::Claim { task: None }));
    assert_eq!(assert_as_replayed(teams, &id).tasks.underway().count(), spoiled.len() + 1);

    // An older journal is put back, so that the checkpoint is ahead of it.
    assert!(file.exists());
    fs::write(&journal, first_line).unwrap();
    assert!(play(teams, &id, &Command::Claim { task: None }));
    assert_eq!(assert_as_replayed(teams, &id).tasks.underway().count(), 1);
}

#[test]
fn a_runs_plan_is_read_only_when_it_is_looked_at() {
    let (_dir, hub) = Hub::scratch();
    let teams = Teams::of(Roster::of(&hub));
    let planned: Vec<_> = (0..5000).map(|n| TaskId::numbered('T', n)).collect();
    let written =
        serde_json::json!({"target": "main", "start": "1".repeat(40), "mux": "headless", "planned": planned});
    let id = form(teams, None, spec, 8);
    assert!(play(teams, &id, &Command::Run(RunEvent::Configured(serde_json::from_value(written).unwrap()))));
    let run = teams.load(&id).unwrap().unwrap().run_config.unwrap();
    assert!(!run.planned.is_in_memory());
    assert_eq!(*run.planned, planned);
}

#[test]
fn a_task_is_claimed_and_reviewed_with_few_pages_read() {
    let (_dir, hub) = Hub::scratch();
    let teams = Teams::of(Roster::of(&hub));
    let paired = |n: usize| TaskSpec {
        depends_on: (n % 2 == 1).then(|| TaskId::numbered('T', n - 1)).into_iter().collect(),
        assigned_to: spec(0).assigned_to,
        ..spec(n)
    };
    let (id, first) = (form(teams, None, paired, 1000), TaskId::numbered('T', 0));
    let step = |by: &str, make: &dyn Fn(&Task) -> Command| {
        let team = teams.change(&id, &party(by), |team| Ok(make(team.task(&first).unwrap()))).unwrap().team;
        assert!(!card::card(&team, &party(by)).is_empty());
        assert!(team.tasks.pages_in_memory() <= 8, "{}", team.tasks.pages_in_memory());
    };
    step("dev1", &|_| Command::Claim { task: None });
    step("dev1", &|task| submission(task, 1, true));
    step("rev", &|task| review(task, Verdict::Pass, vec![], vec![]));
    step("boss", &|task| Command::Accept { task: task.id().clone() });
}

#[test]
fn a_page_with_a_good_checksum_that_does_not_decode_is_rebuilt() {
    use crate::hub::parts::Parts;
    let (_dir, hub) = Hub::scratch();
    let teams = Teams::of(Roster::of(&hub));
    let id = form(teams, None, spec, TASKS);
    let file = teams.file(&id, "checkpoint");
    let stored = Parts::open(&file).unwrap();
    let parts: Vec<Vec<u8>> = (0..).map_while(|number| stored.get(number)).collect();
    for spoiled in (1..parts.len()).step_by(parts.len() / 8) {
        let mut parts = parts.clone();
        parts[spoiled] = b"[{\"other\": true}]".to_vec();
        Parts::write(&hub, &file, &parts).unwrap();
        assert_eq!(assert_as_replayed(teams, &id).work().count(), TASKS);
    }
}
