//! `legion verify` and `legion receipt`.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use crate::support::{World, text, until};

fn last(w: &World) -> Value {
    w.cmd("legion receipt list --limit 1").json()[0].clone()
}

#[test]
fn output_and_the_exit_code_pass_through_and_are_kept() {
    let w = World::new();
    let ran = w.cmd("legion verify -- sh -c 'echo out; echo err >&2; exit 7'").run();
    assert_eq!((ran.code, ran.stdout.as_str()), (Some(7), "out\n"));
    let receipt = w.cmd("legion receipt show").arg(text(&last(&w)["id"])).json();
    assert_eq!(
        json!([receipt["exit"], receipt["passed"], receipt["commit"]]),
        json!([7, false, w.sh("git rev-parse HEAD")])
    );
    assert!(text(&receipt["output"]).contains("err"));
    w.cmd("legion verify").fails(1, "no-checks");
}

#[test]
fn a_receipt_is_fresh_exactly_while_the_worktree_has_that_content() {
    let w = World::new();
    w.sh("echo built >.gitignore; legion verify -- true");
    let objects = w.sh("git count-objects");
    let steps = [
        ("touch built", true),
        ("touch new", false),
        ("rm new", true),
        ("echo shoq >readme", false),
        ("echo shop >readme", true),
        ("chmod +x readme", false),
        ("chmod -x readme; git update-index --assume-unchanged readme; echo x >readme", false),
        ("git update-index --no-assume-unchanged readme; git checkout -q readme", true),
        ("git update-index --skip-worktree readme; rm readme", false),
        ("git config core.sparseCheckout true", true),
    ];
    for (edit, fresh) in steps {
        w.sh(edit);
        assert_eq!(last(&w)["fresh"], fresh, "{edit}");
    }
    assert_eq!(w.sh("git count-objects"), objects);
}

#[test]
fn a_check_that_changes_files_is_no_pass_and_they_are_named() {
    let w = World::new();
    assert!(w.cmd("legion verify -- touch litter").ok().stderr.contains("changed files: litter"));
    assert_eq!(last(&w)["passed"], false);
}

#[test]
fn output_is_streamed_and_a_timeout_ends_the_whole_group() {
    let w = World::new();
    let mut check =
        w.cmd("legion verify --timeout 2s --").arg("trap '' TERM; sleep 600 & echo $!; wait").start();
    let mut child = String::new();
    BufReader::new(check.stdout.as_mut().unwrap()).read_line(&mut child).unwrap();
    assert_eq!(check.wait().unwrap().code(), Some(124));
    until("the child to end", || {
        matches!(w.cmd(&format!("ps -o state= -p {child}")).run().stdout.trim(), "" | "Z")
    });
    assert_eq!(last(&w)["outcome"], "timed out");
}

#[test]
fn a_long_log_keeps_its_ends_and_an_altered_one_is_noticed() {
    let w = World::new();
    w.cmd("legion verify --").arg("echo first; seq 800000; echo last").ok();
    let (receipt, log) = (last(&w), std::fs::read_to_string(text(&last(&w)["log"])).unwrap());
    assert!(
        log.len() < 1_100_000
            && log.starts_with("first\n")
            && log.ends_with("last\n")
            && log.contains("bytes left out")
    );
    std::fs::write(text(&receipt["log"]), "all fine").unwrap();
    w.cmd("legion receipt show").arg(text(&receipt["id"])).fails(1, "damaged");
}

#[test]
fn an_edit_in_a_repository_inside_the_worktree_counts() {
    let w = World::new();
    w.sh("git clone -q . inner; legion verify -- true");
    assert_eq!(last(&w)["fresh"], true);
    w.sh("echo edit >inner/readme");
    assert_eq!(last(&w)["fresh"], false);
}
