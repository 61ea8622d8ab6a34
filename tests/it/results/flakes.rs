//! A failure is run again before it is held against anybody.

use super::failing_at;
use crate::support::World;

const CHECK: &str = "sh suite.sh";
const ONE: &str = "tasks: [{id: A, title: A}]";

#[test]
fn a_flake_costs_nobody_a_turn_wherever_it_strikes_and_the_report_lists_it() {
    for unlucky in ["1", "2", "3", "2|3|4|6|8|1?"] {
        let w = World::with_suite(CHECK, &[("t/flaky", &failing_at(unlucky))], "", ONE);
        w.assert_clean(&w.running("").json());
        w.assert_uncharged();
        assert_eq!(
            (w.turns("developer"), w.reported("flaky")),
            (1, vec!["t::flaky".to_owned()]),
            "{unlucky}"
        );
    }
}

#[test]
fn it_is_remembered_for_the_next_run_and_still_runs() {
    let w = World::with_suite(CHECK, &[("t/flaky", &failing_at("1|6"))], "", ONE);
    w.assert_clean(&w.running("").json());
    w.sh("sed -i.old 's/id: A/id: B/' ../plan.yaml; rm ../runs");
    w.assert_clean(&w.running("").json());
    // The target, the submission with one more try, and the landing.
    assert_eq!(
        (w.sh("wc -l <../runs | xargs"), w.reported("flaky")),
        ("4".to_owned(), vec!["t::flaky".to_owned()])
    );
}

#[test]
fn a_change_that_makes_a_stable_test_fail_half_the_time_is_sent_back() {
    for unlucky in ["*[13579]", "*[02468]", "1|9"] {
        let test = format!("test -e race || exit 0\n{}", failing_at(unlucky));
        let w = World::with_suite(CHECK, &[("t/stable", &test)], "A,1) touch race ;; A,2) rm race ;;", ONE);
        w.assert_clean(&w.running("").json());
        assert_eq!((w.turns("developer"), w.sh("ls race 2>/dev/null || :")), (2, String::new()), "{unlucky}");
        assert!(w.reported("flaky").is_empty());
    }
}

#[test]
fn submitting_until_it_passes_does_not_get_it_through() {
    let test = format!("test -e race || exit 0\n{}", failing_at("1|2|5"));
    let again = "touch race; git add -A; git commit -qm race; legion verify; legion verify; legion verify && legion task submit A --summary x; exit";
    let w =
        World::with_suite(CHECK, &[("t/stable", &test)], &format!("A,1) {again} ;; A,2) rm race ;;"), ONE);
    w.assert_clean(&w.running("").json());
    assert_eq!(w.turns("developer"), 2);
}

#[test]
fn a_test_that_passes_only_alone_is_no_flake() {
    let tests = "import os, unittest, shop
class T(unittest.TestCase):
    def test_a(self): shop.use(); shop.seen.add('a')
    def test_old(self): assert 'a' not in shop.seen
    def test_flaky(self):
        first = not os.path.exists(os.path.expanduser('~/seen'))
        open(os.path.expanduser('~/seen'), 'w').close()
        assert not first and 'use' not in shop.seen
for n in range(20): setattr(T, f'test_z{n}', lambda self: None)";
    let files = [("test_shop.py", tests), ("shop.py", "seen = set()\ndef use(): pass\n")];
    let cases = "A,1) sed -i.old 's/pass/seen.add(\"use\")/' shop.py; rm shop.py.old ;; A,2) git checkout main shop.py ;;";
    let w = World::with_suite("python3 -B -m unittest", &files, cases, ONE);
    w.assert_clean(&w.running("").json());
    assert_eq!(
        (w.reported("oldFailures"), w.turns("developer")),
        (vec!["test_shop.T::test_old".to_owned()], 2)
    );
}

#[test]
fn a_check_that_gives_no_results_has_a_second_run_unless_that_is_turned_off() {
    for unlucky in ["1", "2", "3"] {
        let w = World::with_suite("sh plain.sh", &[("plain.sh", &failing_at(unlucky))], "", ONE);
        w.assert_clean(&w.running("").json());
        assert_eq!((w.turns("developer"), w.sh("wc -l <../tries | xargs")), (1, "4".to_owned()));
    }
    let w = World::with_suite("sh plain.sh", &[("plain.sh", &failing_at("1"))], "", ONE);
    w.configure("land.retry: false");
    w.running("").fails(3, "target-red");
}

#[test]
fn with_no_retries_a_flake_counts() {
    let w = World::with_suite(CHECK, &[("t/flaky", &failing_at("2"))], "", ONE);
    w.configure("land.retry: false");
    w.assert_clean(&w.running("").json());
    assert_eq!((w.turns("developer"), w.reported("flaky").len()), (2, 0));
}
