//! A landing is judged as a fresh clone would be, whatever its worktree or the person's shell has in it.

use super::{ONE, PASS, WORK, by_turn, tasks, wait_until};
use crate::support::{World, write};

const IN_TURN: &str = "tasks: [{id: T1, title: A}, {id: T2, title: B, depends_on: T1}]";

/// A project that is built into an ignored `dist`, as a compiler does: nothing there is ever removed.
fn built(developer: &str, check: &str) -> World {
    let w = World::planned(developer, PASS, IN_TURN);
    w.commit(&[(".gitignore", "dist\n"), ("src/tax.sh", "tax=1\n"), ("src/main.sh", ". dist/tax.sh\n")]);
    w.configure(&format!("checks: mkdir -p dist && cp src/* dist && {check}"));
    w
}

#[test]
fn old_build_output_does_not_pass_a_broken_import() {
    let renames = by_turn(
        "T2,1) legion verify; git mv src/tax.sh src/vat.sh ;; T2,*) cp $LEGION_BRIEF $HOME/brief; echo . dist/vat.sh >src/main.sh ;;",
    );
    let w = built(&format!("{renames}\n{WORK}"), "sh dist/main.sh");
    w.assert_clean(&w.running("").json());
    assert_eq!((w.turns("developer T2"), w.sh("cat src/main.sh")), (2, ". dist/vat.sh".into()));
    assert!(w.sh("cat ../brief").contains("old build output"));
}

#[test]
fn old_build_output_does_not_fail_a_good_change() {
    let renames = by_turn("T2,*) git mv src/tax.sh src/vat.sh; echo . dist/vat.sh >src/main.sh ;;");
    let w = built(&format!("{renames}\n{WORK}"), "test $(ls dist | wc -l) = 2");
    w.assert_clean(&w.running("").json());
    assert_eq!(w.turns("developer"), 2);
}

#[test]
fn what_set_up_generates_is_made_again_from_each_commit() {
    for generated in ["ignored", "untracked", "tracked"] {
        let edits = by_turn("T1,1) echo bad >schema ;; T1,2) echo good again >schema ;;");
        let w = World::planned(&format!("{edits}\n{WORK}"), PASS, ONE);
        w.commit(&[
            (".gitignore", "ignored\n"),
            ("schema", "good\n"),
            ("tracked", ""),
            ("generate", &format!("cat schema >>{generated}")),
        ]);
        w.configure(&format!(
            "setup: sh generate\nchecks: grep -q good {generated} && test $(wc -l <{generated}) = 1"
        ));
        w.assert_clean(&w.running("").json());
        assert_eq!(
            (w.turns("developer"), w.sh("cat schema tracked")),
            (2, "good again".into()),
            "{generated}"
        );
    }
}

#[test]
fn a_worktree_that_is_handed_on_keeps_only_its_caches() {
    let look = "cat node_modules/dep target/built api/target/built own/cache jvm/target/built >$HOME/seen 2>/dev/null
        for folder in target api/target own jvm/target; do mkdir -p $folder; done
        echo patched >node_modules/dep; echo cargo | tee target/built >api/target/built; echo kept >own/cache; echo maven >jvm/target/built";
    let w = World::planned(&format!("{look}; {WORK}"), &format!("{look}; {PASS}"), IN_TURN);
    w.commit(&[
        (".gitignore", "node_modules\ntarget\nown\n"),
        ("Cargo.toml", ""),
        ("api/Cargo.toml", ""),
        ("jvm/pom.xml", ""),
    ]);
    w.configure("setup: test -d node_modules || { mkdir node_modules; echo installed >node_modules/dep; }\nworktrees.keep: own/");
    w.assert_clean(&w.running("").json());
    assert_eq!(w.sh("xargs <../seen"), "installed cargo cargo kept");
}

#[test]
fn no_variable_leads_a_check_into_the_persons_checkout() {
    let python = "python3 -B -c 'import price; assert price.PRICE == 3'";
    let site = "env/lib/python3/site-packages";
    for (variable, value, check) in [
        ("PYTHONPATH", "/nowhere:HOME/shop/src", python),
        ("PYTHONPATH", "HOME/link/src", python),
        ("FLAGS", "-x --file=HOME/shop/src/price.py", "grep -q 3 ${FLAGS#*=}"),
        ("PATH", "HOME/shop/src:PATH", "grep -q 3 $(command -v price.py)"),
        ("UNUSED", "", ". ./.env; grep -q 3 $SOURCE/price.py"),
        // A shared environment has the checkout as an editable install.
        (
            "PATH",
            "HOME/env/bin:PATH",
            &python.replace(
                "import price",
                &format!("import site; site.addsitedir(\"HOME/{site}\"); import price"),
            ),
        ),
    ] {
        let w = World::planned(&format!("echo PRICE = 4 >src/price.py; {WORK}"), PASS, ONE);
        let here = |text: &str| text.replace("HOME", &w.home.to_string_lossy());
        w.commit(&[
            ("src/price.py", "PRICE = 3\n"),
            (".gitignore", ".env\n"),
            (".worktreeinclude", ".env\n"),
        ]);
        w.sh("chmod +x src/price.py; git commit -qam mode; ln -s shop ../link; echo SOURCE=$PWD/src >.env");
        if value.contains("/env/") {
            write(&w.home.join(site).join("price.pth"), here("HOME/shop/src\n"));
        }
        w.configure(&format!("checks: {}", serde_json::json!(here(check))));
        w.running("")
            .env(variable, here(value).replace(":PATH", &format!(":{}", w.path())))
            .fails(3, "needs-council");
        assert_eq!(
            (w.sh("cat src/price.py").as_str(), w.turns("reviewer")),
            ("PRICE = 3", 0),
            "{variable} {value}"
        );
    }
}

#[test]
fn worktrees_do_not_share_one_folder_of_build_results() {
    let w = World::planned(&format!("test -z \"$CARGO_TARGET_DIR\" && {{ {WORK}; }}"), PASS, ONE);
    w.configure("checks: test -z \"$CARGO_TARGET_DIR\"");
    w.assert_clean(&w.running("").env("CARGO_TARGET_DIR", w.home.join("target")).json());
}

#[test]
fn a_check_or_a_set_up_fails_when_any_part_of_it_does() {
    for key in ["checks", "setup"] {
        for command in ["false\ntrue", "false | tail", "false && true\ntrue"] {
            let w = World::planned(WORK, PASS, ONE);
            w.configure(&format!("{key}: {}", serde_json::json!([command])));
            w.running("").fails(3, "target-red");
        }
    }
}

#[test]
fn a_submodule_at_a_commit_that_only_a_worktree_has_does_not_land() {
    let moves = "(cd lib; echo more >>file; git commit -qam more)";
    let w = World::planned(&format!("{moves}; {WORK}"), PASS, ONE);
    w.sh("git init -q ../lib; cd ../lib; touch file; git add -A; git commit -qm lib; cd ../shop; git submodule -q add ../lib; git commit -qm lib");
    assert!(w.running("").fails(3, "needs-council").contains("neither on its remote nor in your checkout"));
    w.sh("git clone -q --recurse-submodules . ../fresh; test ! -e T1");
}

#[test]
fn hooks_that_set_up_does_not_install_still_run() {
    let w = World::planned(
        &format!(
            "{}\n{}",
            by_turn("T1,1) touch refused ;; *) git rm -q refused ;;"),
            WORK.replace("-qm", "-nqm")
        ),
        PASS,
        ONE,
    );
    w.commit(&[(".husky/pre-commit", "test ! -e refused\n")]);
    w.stand_in("pre-commit", "sh .husky/pre-commit");
    w.sh("mkdir .husky/_; echo '*' >.husky/_/.gitignore; mv ../bin/pre-commit .husky/_; git config core.hooksPath .husky/_");
    let ran = w.running("").ok();
    assert!(ran.stderr.contains("core.hooksPath is .husky/_"), "{}", ran.stderr);
    assert_eq!((w.turns("developer"), w.sh("ls | xargs")), (2, "T1 readme".into()));
}

#[test]
fn a_branchs_own_merge_options_do_not_reach_a_landing() {
    for options in ["--squash", "--no-commit --no-ff", "-s ours"] {
        let w = World::planned(WORK, PASS, ONE);
        w.sh(&format!("git config branch.main.mergeoptions '{options}'"));
        w.assert_clean(&w.running("").json());
        assert_eq!(w.sh("git ls-tree --name-only main | xargs"), "T1 readme");
    }
}

#[test]
fn two_hubs_on_one_repository_leave_each_others_worktrees_alone() {
    let w = World::planned(WORK, PASS, &tasks(1));
    let waits = format!("touch $HOME/landing; {}; test -e T1", wait_until("[ -e $HOME/go ]"));
    w.configure(&format!(
        "checks: case $PWD,$LEGION_ROOT in *.landing*/hub) test ! -e T1 || {{ {waits}; }} ;; esac"
    ));
    let first = w.running("--into one --format json").start();
    w.await_file("landing");
    let listed = || w.sh("git worktree list --porcelain | grep ^worktree");
    let before = listed();
    w.running("--into two").env("LEGION_ROOT", w.home.join("other")).ok();
    assert_eq!(listed(), before);
    w.sh("touch ../go");
    w.assert_clean(&crate::support::Ran::of(first).json());
    assert_eq!(w.turns("developer"), 2);
}

#[test]
fn worktrees_are_no_more_open_than_their_repository() {
    let w = World::planned(&format!("ls -ld .. | cut -c1-10 >$HOME/mode; {WORK}"), PASS, ONE);
    w.sh("chmod 700 .; mkdir -m 755 ../shop.worktrees");
    w.assert_clean(&w.running("").json());
    w.spawning("ada", "true").args("--mux headless --worktree-path ../elsewhere").ok();
    assert_eq!(w.sh("cat ../mode; ls -ld ../elsewhere | cut -c1-10"), "drwx------\ndrwx------");
}
