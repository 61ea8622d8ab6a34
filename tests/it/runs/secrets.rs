//! A secret is accepted only by the Council, is pushed nowhere before that, and is masked in all that we keep.

use super::{ONE, PASS, WORK, by_turn};
use crate::support::{World, column, text};

/// In pieces, so that no scanner takes this file for a leak.
fn token() -> String {
    format!("ghp_{}", "Zq7".repeat(12))
}

fn with_env_file(developer: &str, reviewer: &str, rest: &str) -> World {
    let w = World::planned(developer, reviewer, rest);
    w.commit(&[
        (".gitignore", ".env\n"),
        (".worktreeinclude", ".env\n"),
        (".env.example", "DB_PASSWORD=local-dev-1\n"),
    ]);
    w.sh("printf 'DB_PASSWORD=local-dev-1\\nMAIL_TOKEN=from-a-file-77\\n' >.env");
    w
}

#[test]
fn a_secret_goes_back_once_and_then_to_the_council_and_is_not_pushed_meanwhile() {
    let leaks = format!("cp $LEGION_BRIEF $HOME/brief; echo {} >key", token());
    let w = World::planned(&format!("{leaks}; {WORK}"), &format!("{PASS} --accept 1=fine || {PASS}"), ONE);
    let forge = w.on_github();
    assert!(w.running("--pr").fails(3, "needs-council").contains("flagged secret"));
    assert_eq!((w.turns("developer"), w.turns("reviewer")), (2, 0));
    assert!(w.sh("cat ../brief").contains("Take it out of every commit"));
    assert_eq!((w.sh("git -C ../forge/acme/shop.git branch").as_str(), forge.pulls().len()), ("* main", 0));
    w.answer("--approve");
    w.assert_clean(&w.running("--resume").json());
    assert!(text(&forge.pulls()[0]["body"]).contains("Accepted: Approved."));
}

#[test]
fn each_way_into_the_history_is_flagged_and_taking_it_out_costs_no_loop() {
    let token = token();
    for leak in [
        "cp .env env.backup".to_owned(),
        "echo $DEPLOY_TOKEN >notes".to_owned(),
        format!("git commit -q --allow-empty -m 'Use {token}'"),
        format!("{{ yes line | head -c 5000000; echo {token}; }} >build.log"),
        format!("printf '\\0\\1 {token}' >data.bin"),
    ] {
        let cases = format!("T1,1) {leak} ;; *) git reset -q --hard main; echo local-dev-1 >compose.yml ;;");
        let w = with_env_file(&format!("{}\n{WORK}", by_turn(&cases)), PASS, ONE);
        w.assert_clean(&w.running("").env("DEPLOY_TOKEN", "from-the-shell-55").json());
        assert!(w.team_log().contains("flagged secret"), "{leak}: {}", w.team_log());
        assert_eq!((w.turns("developer"), w.turns("reviewer")), (2, 1), "{leak}");
        w.assert_uncharged();
    }
}

#[test]
fn secrets_are_masked_in_all_that_is_stored_or_published() {
    let (token, said) = (token(), "$(. ./.env; echo $MAIL_TOKEN) $DEPLOY_TOKEN $(cat $HOME/token)");
    let developer = format!(
        "echo {said}; legion send --to council --body \"{said}\"; legion verify -- echo {said}
        touch T1; git add -A; git commit -qm work; legion task submit T1 --summary \"Doubt: {said}\""
    );
    let reviewer = format!("legion task show T1; {PASS} --finding \"{said}\" --severity suggestion");
    let w = with_env_file(&developer, &reviewer, ONE);
    let forge = w.on_github();
    w.sh(&format!("echo {token} >../token"));
    w.configure(&format!("checks: 'TOKEN={token}; test ${{#TOKEN}} = 40; echo {said}'"));
    let ran = w.running("--pr-each").env("DEPLOY_TOKEN", "from-the-shell-55").ok();
    w.cmd("legion team audit").arg(w.only_team()).ok();
    let report = w.cmd("fleet report --html ../report.html").ok().stdout + &w.sh("cat ../report.html");
    let body = text(&forge.pull("T1")["body"]);
    assert!(body.contains("Doubt: [masked] [masked] [masked]") && body.contains("TOKEN=[masked];"), "{body}");

    let mut texts = vec![
        ("the run's output".to_owned(), ran.stdout + &ran.stderr),
        ("the report".into(), report),
        ("the body".into(), body),
    ];
    for file in w.stored_files() {
        let stored = String::from_utf8_lossy(&std::fs::read(&file).unwrap()).into_owned();
        // The person's own check is kept whole where it is defined, so that it can be run.
        let defines = ["journal.jsonl", "tasks.yaml"].iter().any(|name| file.ends_with(name));
        texts.push((
            file.display().to_string(),
            if defines { stored.replace(&format!("TOKEN={token};"), "") } else { stored },
        ));
    }
    for (place, text) in texts {
        for secret in [&token, "from-a-file-77", "from-the-shell-55"] {
            assert!(!text.contains(secret), "{secret} is in {place}");
        }
    }
}

#[test]
fn a_unit_cannot_land_a_plain_branch_that_holds_a_secret() {
    let w = World::new();
    w.register(&["ada"]);
    w.sh(&format!("git branch next; git switch -qc topic; echo {} >key; git add -A; git commit -qm key; git switch -q main", token()));
    let ran = w.cmd("fleet land topic --into next --check true --format json").by("ada").run();
    assert!(column(&ran.json()["held"], "reason")[0].contains("only the Council"), "{ran:?}");
    w.cmd("fleet land topic --into next --check true").ok();
}
