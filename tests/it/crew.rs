//! Recruiting, discharging, making and tuning personas.

use serde_json::json;

use crate::support::{World, column, write};

const CRITIC: &str = "---\r\nname: critic\r\ndescription: Finds faults\r\nmodel: small  # for now\r\ncolor: red\r\n---\r\nBe blunt.\r\n";

/// A world with a marketplace at `../market`, which is a repository too.
fn port() -> World {
    let w = World::new();
    let offers = json!({"name": "port", "plugins": [
        {"name": "critic", "source": "./plugins/critic", "description": "Finds faults"},
        {"name": "scribe", "source": "./scribe.md"},
        {"name": "../escape", "source": "./scribe.md"},
        {"name": "thief", "source": "../shop"},
        {"name": "leak", "source": "./plugins/leak"},
    ]});
    let files = [
        (".claude-plugin/marketplace.json", format!("\u{feff}{offers}")),
        ("plugins/critic/skills/critic/SKILL.md", CRITIC.into()),
        ("plugins/critic/skills/critic/run.sh", "touch $HOME/ran".into()),
        ("plugins/critic/hooks/hooks.json", "{}".into()),
        ("scribe.md", "Write it down.".into()),
    ];
    for (name, text) in files.iter() {
        write(&w.home.join("market").join(name), text);
    }
    w.sh("cd ../market; chmod +x plugins/critic/skills/critic/run.sh; mkdir -p plugins/leak/agents
        ln -s $HOME/.gitconfig plugins/leak/agents/leak.md; ln -s $HOME/.gitconfig plugins/critic/skills/critic/.secret
        git init -q; git add -A; git commit -qm port");
    w
}

#[test]
fn a_recruit_is_where_each_harness_looks_and_can_be_spawned() {
    for place in ["../market", "../market/.claude-plugin/marketplace.json", "file://HOME/market"] {
        let w = port();
        let from = format!("--from {}", place.replace("HOME", w.home.to_str().unwrap()));
        assert_eq!(
            column(&w.cmd("fleet crew list").args(&from).json(), "name"),
            ["critic", "scribe", "thief", "leak"]
        );
        assert!(
            w.cmd("fleet crew recruit Critic").args(&from).ok().stderr.contains("its hooks was left out")
        );
        assert_eq!(w.sh("cmp .claude/skills/critic/SKILL.md .agents/skills/critic/SKILL.md; ls -A .agents/skills/critic; find . -name run.sh -perm -u+x"), "SKILL.md\nrun.sh\n./.agents/skills/critic/run.sh");
        w.stand_in("claude", "echo \"$@\"");
        w.cmd("legion spawn --agent critic --harness claude --handle ada --mux headless --task go").ok();
        assert!(w.await_output("ada", "Be blunt.").contains("--model small"));
        w.cmd("fleet crew discharge critic").by("ada").fails(3, "spawned-unit");
        w.cmd("fleet crew discharge critic").ok();
        assert_eq!((w.sh("ls -A").as_str(), w.home.join("ran").exists()), (".git\nreadme", false));
    }
}

#[test]
fn updating_and_discharging_keep_what_the_user_has_edited_or_added() {
    let w = port();
    w.cmd("fleet crew recruit critic --from ../market").ok();
    w.cmd("fleet crew tune critic --model large --skill a,b").ok();
    let tuned = CRITIC.replace("small", "large").replace("red\r\n", "red\r\nskills: [\"a\",\"b\"]\r\n");
    w.sh("echo mine >.agents/skills/critic/notes; echo newer >../market/plugins/critic/skills/critic/run.sh");
    w.cmd("fleet crew recruit critic").ok();
    assert_eq!(w.sh("cat .agents/skills/critic/run.sh"), "newer");
    w.cmd("fleet crew discharge critic").ok();
    assert_eq!(
        w.sh("git status --short -uall"),
        "?? .agents/skills/critic/SKILL.md\n?? .agents/skills/critic/notes"
    );
    assert_eq!(std::fs::read_to_string(w.repo.join(".agents/skills/critic/SKILL.md")).unwrap(), tuned);
    w.cmd("fleet crew recruit critic --from ../market").fails(1, "path-taken");
}

#[test]
fn nothing_is_read_or_written_outside_its_folder() {
    let w = port();
    let recruit = |name: &str| w.cmd(&format!("fleet crew recruit {name} --from ../market"));
    assert!(recruit("thief").fails(1, "bad-persona").contains("outside the marketplace"));
    assert!(recruit("leak").fails(1, "bad-persona").contains("leads out"));
    assert!(recruit("scrbe").fails(1, "unknown-persona").contains("scribe"));
    recruit("../escape").fails(2, "usage");
    w.cmd("fleet crew recruit critic").fails(1, "no-marketplace");
    w.cmd("fleet crew list --from .").fails(1, "bad-marketplace");
    w.sh("mkdir ../elsewhere; ln -s ../elsewhere .claude");
    recruit("scribe").fails(1, "outside-project");
    assert_eq!(w.sh("ls -A ../elsewhere; git status --short"), "?? .claude");

    write(
        &w.repo.join(".agents/crew/x.json"),
        json!({"files": {".agents/skills/../../readme": ""}}).to_string(),
    );
    w.cmd("fleet crew discharge x").fails(1, "outside-project");
}

#[test]
fn a_persona_of_ones_own_is_tuned_in_place_and_a_longer_leash_is_the_councils() {
    let w = World::with_boss();
    w.cmd("fleet crew new picky --from reviewer --harness claude --skill legion").by("boss").ok();
    w.cmd("fleet crew new picky").fails(1, "path-taken");
    w.cmd("fleet crew tune picky").fails(2, "usage");
    w.cmd("fleet crew tune picky --leash auto-all").by("boss").fails(3, "needs-decision");
    assert_eq!(w.cmd("fleet crew tune picky --leash auto-spec").json()["leash"], "auto-spec");
    w.stand_in("claude", "echo \"$@\"");
    w.cmd("legion spawn --agent picky --handle ada --mux headless --task go").ok();
    let launch = w.await_output("ada", "Your leash is auto-spec");
    assert!(
        launch.contains("You judge work") && launch.contains("Load these skills before you start: legion.")
    );
    w.cmd("fleet crew discharge picky").ok();
    assert_eq!(w.sh("git status --short -uall"), "?? .agents/skills/picky/SKILL.md");
}

#[test]
fn a_recruit_is_updated_from_any_directory() {
    let w = port();
    w.sh("mkdir -p a/b; cd a; fleet crew recruit scribe --from ../../market; echo Twice. >$HOME/market/scribe.md");
    w.cmd("fleet crew recruit scribe").dir(w.repo.join("a/b")).ok();
    assert_eq!(w.sh("cat .agents/agents/scribe.md"), "Twice.");
}
