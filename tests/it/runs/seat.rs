//! What an agent is given to read, and what is done for it that it could not do itself.

use super::{ONE, PASS, WORK, by_turn, tasks};
use crate::support::{World, text, write};

const KEEP_BRIEF: &str = "cp $LEGION_BRIEF $HOME/brief-$LEGION_ROLE-$LEGION_TASK";

#[test]
fn standing_instructions_reach_the_briefs_that_they_cover() {
    let w = World::new();
    w.role("developer", &format!("{KEEP_BRIEF}; {WORK}"));
    w.role("reviewer", &format!("{KEEP_BRIEF}; {PASS}"));
    w.configure("instructions: Use tabs.\nchecks: 'true'\nroles: {developer: {command: developer}, reviewer: {command: reviewer}}");
    let list = "# Work\r\n\r\nFor all items: never touch `locale/`.\r\n\r\n## Rules\r\nBe brief.\r\n\r\n## Api\r\nKeep it stable.\r\n\r\n- [ ] one\r\n\r\n## Docs\r\n- [ ] two\r\n";
    write(&w.home.join("TODO.md"), list);
    w.cmd("fleet run ../TODO.md --mux headless").ok();
    for (brief, is_of_api) in [("developer-one", true), ("reviewer-one", true), ("developer-two", false)] {
        let brief = w.sh(&format!("cat ../brief-{brief}"));
        assert!(
            ["Use tabs.", "never touch `locale/`", "Be brief."].iter().all(|words| brief.contains(words)),
            "{brief}"
        );
        assert_eq!(brief.contains("Keep it stable."), is_of_api, "{brief}");
    }
    assert!(w.sh("cat ../brief-developer-two").contains("- one ("));
    write(&w.home.join("TODO.md"), list.replace("stable", "small"));
    assert_eq!(w.cmd("fleet run ../TODO.md --mux headless").json()["status"], "landed-already");
}

#[test]
fn an_order_for_all_reaches_tasks_that_have_not_started() {
    let plan =
        "instructions: Mind the cache.\ntasks: [{id: T1, title: A}, {id: T2, title: B, depends_on: T1}]";
    let w = World::planned(
        &format!(
            "{KEEP_BRIEF}\n{}",
            by_turn(&format!("T1,1) legion task block T1 --reason Why ;;\n*) {WORK} ;;"))
        ),
        PASS,
        plan,
    );
    w.running("").fails(3, "needs-council");
    w.cmd("fleet tell --all 'No new crates.'").ok();
    w.answer("--approve");
    w.assert_clean(&w.running("--resume").json());
    for task in ["T1", "T2"] {
        let brief = w.sh(&format!("cat ../brief-developer-{task}"));
        assert!(brief.matches("No new crates.").count() == 1 && brief.contains("Mind the cache."), "{brief}");
    }
}

#[test]
fn a_pass_is_one_line_and_a_failure_is_its_failing_part() {
    let submit = "git add -A; git commit -qm work; legion task submit T1 --summary s";
    let w = World::planned(
        &format!(
            "touch bad; {submit} >$HOME/failed 2>&1; legion verify >$HOME/verified 2>&1; mv bad good; {submit} >$HOME/passed 2>&1"
        ),
        PASS,
        ONE,
    );
    w.configure("setup: 'true'\nchecks: sh check.sh");
    let check =
        "seq 30000; [ ! -e bad ] || printf '\\033[31mFAILED\\033[0m adds\\n'; seq 30000; [ ! -e bad ]";
    w.commit(&[("check.sh", check), ("pyproject.toml", "")]);
    w.assert_clean(&w.running("").json());
    assert_eq!(w.sh("wc -l <../passed"), "1");
    for file in ["failed", "verified"] {
        let said = w.sh(&format!("cat ../{file}"));
        assert!(said.len() < 4000 && said.contains("\nFAILED adds\n") && !said.contains(".venv"), "{said}");
        let whole = said.lines().find_map(|line| line.strip_prefix("→ the whole log: ")).unwrap();
        assert_eq!(w.sh(&format!("wc -l <{whole}")), "60001");
    }
}

#[test]
fn set_up_runs_again_for_a_changed_manifest_and_its_lock_file_is_committed() {
    for ask in
        ["legion verify --setup", "git commit -qam more; legion task submit T1 --summary early 2>$HOME/early"]
    {
        let w = World::planned(&format!("echo tax >>package.json; {ask}; {WORK}"), PASS, ONE);
        w.stand_in("npm", "case $1 in install) cp package.json package-lock.json ;; ci) cmp package.json package-lock.json && cp package.json installed ;; esac");
        w.configure("setup: npm ci\nchecks: cmp package.json installed");
        w.commit(&[("package.json", "shop\n"), ("package-lock.json", "shop\n")]);
        w.assert_clean(&w.running("").json());
        assert_eq!(
            (w.sh("cat package-lock.json; ls | xargs").as_str(), w.turns("developer")),
            ("shop\ntax\nT1 package-lock.json package.json readme", 1)
        );
    }
}

#[test]
fn what_set_up_generated_earlier_does_not_fail_a_good_submit() {
    let w = World::planned(&format!("echo 2 >schema; {WORK}"), PASS, ONE);
    w.configure("setup: cp schema generated\nchecks: cmp schema generated");
    w.commit(&[("schema", "1\n"), (".gitignore", "generated\n")]);
    w.assert_clean(&w.running("").json());
    assert_eq!(w.turns("developer"), 1);
}

#[test]
fn a_nested_repository_is_not_submitted_as_a_bare_commit_id() {
    let nest = "mkdir lib; (cd lib; git init -q; echo precious >x; git add x; git commit -qm x)";
    let w = World::planned(
        &format!("{nest}; {WORK} 2>$HOME/said; rm -rf lib/.git; git rm -q --cached lib; {WORK}"),
        PASS,
        ONE,
    );
    w.assert_clean(&w.running("").json());
    assert!(w.sh("cat ../said").contains("a repository of its own") && w.sh("cat lib/x") == "precious");
}

#[test]
fn the_final_review_knows_each_task_and_does_not_wait_for_a_blocked_one() {
    let plan = "tasks: [{id: T1, title: Add tax, criteria: It rounds}, {id: T2, title: B}, {id: T3, title: C}, {id: T4, title: D, depends_on: T3}]";
    let developer = by_turn(&format!("T3,1) legion task block T3 --reason Why ;;\n*) {WORK} ;;"));
    let w = World::planned(&developer, &format!("{KEEP_BRIEF}; {PASS}"), plan);
    w.running("").fails(3, "needs-council");
    let brief = w.sh("cat ../brief-reviewer-FINAL");
    assert!(
        ["T1: Add tax", "It rounds", "summary: did ", "review: T3, T4"]
            .iter()
            .all(|words| brief.contains(words)),
        "{brief}"
    );
    w.answer("--approve");
    w.assert_clean(&w.running("--resume").json());
    assert_eq!(w.turns("reviewer FINAL"), 2);
}

#[test]
fn an_agent_commits_unsigned_and_its_launcher_signs() {
    let w = World::planned(WORK, PASS, ONE);
    w.stand_in("claude", &format!("[ $1 = -p ] || exit 1; export SHUT_IN=1\n{WORK}"));
    w.cast("developer", "harness: claude");
    w.stand_in("signer", "cat >/dev/null; [ -z \"$SHUT_IN\" ] || exit 1; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo signature");
    w.sh("git config gpg.program signer; git config commit.gpgsign true");
    w.assert_clean(&w.running("").json());
    assert_eq!(
        w.sh("git cat-file commit HEAD^2 | grep -c ^gpgsig; git log -1 --format=%s HEAD^2"),
        "1\nwork"
    );
}

#[test]
fn a_budget_in_dollars_is_refused_at_once_where_no_cost_would_be_reported() {
    let w = World::planned(WORK, PASS, ONE);
    w.stand_in("claude", "exit 1");
    w.cast("developer", "harness: claude, unattended: false");
    let dry = || w.cmd("fleet run ../plan.yaml --mux tmux --budget-usd 5 --dry-run");
    dry().fails(3, "no-price");
    w.sh("sed -i 's/unattended: false/unattended: true/' ../plan.yaml");
    dry().ok();
}

#[test]
fn a_machine_that_can_sleep_is_kept_awake() {
    let w =
        World::planned(&format!("until [ -s $HOME/awake ]; do sleep 0.05; done; {WORK}"), PASS, &tasks(1));
    w.stand_in("caffeinate", "echo $1 $2 >$HOME/awake; exec sleep 600");
    w.assert_clean(&w.running("").json());
    assert_eq!(w.sh("cat ../awake"), "-i -w");
}

#[test]
fn a_project_that_needs_its_remote_is_not_sent_to_a_host() {
    let submodule = "[submodule \"lib\"]\npath = lib\nurl = ../lib.git\n";
    for (file, cause) in
        [((".gitattributes", "readme filter=lfs\n"), "Git LFS"), ((".gitmodules", submodule), "../lib.git")]
    {
        let w = World::planned(WORK, PASS, &format!("{ONE}\nhosts: {{far: {{via: env -u LEGION_ROOT}}}}"));
        w.cast("developer", "command: developer, hosts: far");
        w.commit(&[file]);
        assert!(
            text(&w.cmd("fleet hosts --plan ../plan.yaml --format json").run().json()[0]["problems"][0])
                .contains(cause)
        );
        assert!(w.running("").fails(3, "host-not-ready").contains(cause));
    }
}
