//! Killed writers, full disks and the order of syncs.

use std::collections::BTreeMap;

use crate::support::{Ran, World, race};

#[test]
fn each_send_that_succeeded_is_there_exactly_once_though_others_were_killed() {
    let w = World::new();
    w.register(&["ada", "bo", "cy"]);
    let outcomes = race(32, |sender| {
        let send = |round: usize| {
            let body = format!("{sender}-{round}");
            let to = if sender % 2 == 0 { "bo" } else { "bo,cy" };
            let mut child = w.cmd(&format!("legion send --to {to} --body {body}")).by("ada").start();
            if (sender + round).is_multiple_of(3) {
                // Not a wait for anything: it spreads the kills over the life of a send.
                std::thread::sleep(std::time::Duration::from_millis(sender as u64 * 3));
                child.kill().unwrap();
            }
            (body, sender % 2 == 1, Ran::of(child).code == Some(0))
        };
        (0..4).map(send).collect::<Vec<_>>()
    });
    let counts = |unit| {
        let mut counts = BTreeMap::new();
        for body in w.bodies(unit, "--limit 0") {
            *counts.entry(body).or_insert(0) += 1;
        }
        counts
    };
    let (bo, cy) = (counts("bo"), counts("cy"));
    assert!(bo.values().chain(cy.values()).all(|count| *count == 1));
    for (body, both, succeeded) in outcomes.into_iter().flatten() {
        assert!(!succeeded || bo.contains_key(&body), "{body} was lost");
        assert!(!both || bo.contains_key(&body) == cy.contains_key(&body), "{body} reached only one");
    }
    w.cmd("legion doctor").ok();
}

/// These use strace to kill a command at an exact system call, or to make that call fail.
#[cfg(target_os = "linux")]
mod at_each_system_call {
    use crate::support::World;

    const WRITES: [&str; 4] = ["fsync", "linkat", "unlink", "write"];

    /// Runs `command` with `fault` at the first such call, then the second, until none is left.
    fn sweep(w: &World, fault: &str, command: impl Fn(&str) -> String, check: impl Fn(&str, bool)) {
        for call in WRITES {
            for nth in 1.. {
                let (tag, trace) = (format!("{call}-{nth}"), w.home.join("trace"));
                let strace = format!("strace -o {} -e inject=?{call}:{fault}:when={nth}", trace.display());
                let ran = w.cmd(&format!("{strace} {}", command(&tag))).by("ada").run();
                check(&tag, ran.code == Some(0) || ran.stderr.contains("cannot print"));
                let trace = std::fs::read_to_string(trace).unwrap();
                if !trace.contains("INJECTED") && !trace.contains("killed by") {
                    break;
                }
            }
        }
    }

    fn copies(w: &World, unit: &str, body: &str) -> usize {
        w.bodies(unit, "--limit 0").iter().filter(|each| *each == body).count()
    }

    #[test]
    fn a_killed_group_send_reaches_all_or_none_and_its_retry_stores_once() {
        let w = World::new();
        w.register(&["ada", "bo", "cy"]);
        let send = |tag: &str| format!("legion send --to bo,cy --thread t --key {tag} --body {tag}");
        sweep(&w, "signal=KILL", send, |tag, _| {
            assert_eq!(copies(&w, "bo", tag), copies(&w, "cy", tag), "{tag}");
            w.cmd(&send(tag)).by("ada").ok();
            assert_eq!((copies(&w, "bo", tag), copies(&w, "cy", tag)), (1, 1), "{tag}");
        });
        w.cmd("legion doctor").ok();
    }

    #[test]
    fn on_a_full_disk_a_send_that_fails_publishes_nothing() {
        for to in ["bo", "bo,cy"] {
            let w = World::new();
            w.register(&["ada", "bo", "cy"]);
            let send = |tag: &str| format!("legion send --to {to} --body {tag}");
            sweep(&w, "error=ENOSPC", send, |tag, stored| {
                assert_eq!(copies(&w, "bo", tag), usize::from(stored), "{tag}")
            });
            let full = w.cmd("strace -o /dev/null -e inject=fsync:error=ENOSPC legion send --to bo --body x");
            full.by("ada").fails(1, "disk-full");
        }
    }

    #[test]
    fn a_killed_rename_leaves_the_unit_reachable_under_one_name_or_the_other() {
        let w = World::new();
        w.register(&["ada"]);
        sweep(
            &w,
            "signal=KILL",
            |tag| format!("legion unit rename {tag}"),
            |_, _| {
                let handle = crate::support::text(&w.cmd("legion unit whoami").by("ada").json()["handle"]);
                assert_eq!(w.cmd(&format!("legion unit show {handle}")).json()["id"], "ada");
                assert_eq!(w.cmd("legion unit history ada").ok().stderr, "");
            },
        );
    }

    #[test]
    fn a_plain_send_syncs_the_file_links_it_and_syncs_the_directory_and_no_more() {
        let w = World::new();
        w.register(&["ada", "bo"]);
        let calls = "fsync,fdatasync,syncfs,sync,linkat,%process";
        let traced =
            w.cmd(&format!("strace -fy -e trace={calls} legion send --to bo --body x")).by("ada").ok().stderr;
        let steps: Vec<&str> =
            traced.lines().filter(|line| line.contains('(') && !line.contains("/index/")).collect();
        let expected = [
            ("execve(", ""),
            ("fsync(", "/tmp/.tmp"),
            ("linkat(", "/bo/new/"),
            ("fsync(", "/bo/new>"),
            ("exit_group(", ""),
        ];
        assert_eq!(steps.len(), expected.len(), "{traced}");
        for (step, (call, about)) in steps.iter().zip(expected) {
            assert!(step.starts_with(call) && step.contains(about), "{traced}");
        }
    }
}
