//! Ten nights on one growing list. By day, and during the runs, a person does with the work whatever the seed says.

use std::collections::BTreeSet;

use super::wait_until;
use crate::support::{Ran, World, until, write};

/// Writes a file of the task's own and a line of the shared changelog. It first waits for the person's move of the night.
fn developer() -> String {
    format!(
        "touch $HOME/begun; {}
        printf '%s\\n' \"$LEGION_TASK one\" \"$LEGION_TASK two\" >$LEGION_TASK
        {{ echo \"- $LEGION_TASK\"; cat CHANGES.md; }} >new; mv new CHANGES.md
        git add -A; git commit -qm work; legion task submit $LEGION_TASK --summary done",
        wait_until("[ -e $HOME/go ]")
    )
}

/// Takes the work of `$T` off this branch, by hand, in a commit that does not say so.
const TAKE_BACK: &str =
    "git rm -q $T; grep -vx -e \"- $T\" CHANGES.md >new; mv new CHANGES.md; git commit -qam 'Not like this'";

fn play(seed: u64) {
    let (mut dice, w) = (fastrand::Rng::with_seed(seed), World::listed(&developer(), "# List\n"));
    w.commit(&[("CHANGES.md", "- First\n"), ("notes", "")]);
    let tasks_on = |branch: &str| -> BTreeSet<String> {
        w.sh(&format!("git ls-tree --name-only {branch}"))
            .lines()
            .filter(|name| name.starts_with("item-"))
            .map(str::to_owned)
            .collect()
    };
    let (mut list, mut story) = (Vec::<String>::new(), Vec::new());
    // What the person still has, on their branch or on the run's.
    let mut held = BTreeSet::new();
    let mut ways = [0, 1, 2, 3, 4, 5, 0, 1, 2, 3];
    dice.shuffle(&mut ways);
    for (night, way) in ways.into_iter().enumerate() {
        if !list.is_empty() && dice.bool() {
            let reworded = dice.usize(..list.len());
            list[reworded].push_str("-x");
        }
        list.extend((0..2).map(|number| format!("item-{night}-{number}")));
        write(&w.repo.join("TODO.md"), list.iter().map(|item| format!("- [ ] {item}\n")).collect::<String>());
        w.sh("rm -f ../begun ../go ../turns; git commit -qam 'The list'");

        let run = w.tonight("--into trial --format json").start();
        until("the first turn", || w.home.join("begun").exists());
        w.sh(["echo $$ >>notes; git commit -qam Notes", "echo $$ >>notes", "true"][dice.usize(..3)]);
        w.sh("touch ../go");
        let ran = Ran::of(run);
        assert_eq!(ran.code, Some(0), "seed {seed}, after {story:?}: {ran:?}");
        let built: Vec<_> = list
            .iter()
            .filter(|item| w.sh(&format!("grep -cx 'developer {item}' ../turns || true")) != "0")
            .collect();
        let owed: Vec<_> = list.iter().filter(|item| !held.contains(*item)).collect();
        assert_eq!((&built, w.turns("developer")), (&owed, owed.len()), "seed {seed}, after {story:?}");
        assert!(list.iter().all(|item| tasks_on("trial").contains(item)), "seed {seed}, after {story:?}");

        let first = "$(git rev-list --reverse --no-merges --topo-order main..trial -- $(git diff --name-only --diff-filter=A main trial) | head -1)";
        let taking = [
            "git merge -q --no-edit trial".to_owned(),
            "git merge -q --squash trial; git commit -qm Night".to_owned(),
            "git switch -q trial; git reset -q --soft $(git merge-base main trial); git commit -qm Night; git rebase -q main; git switch -q main; git merge -q trial".to_owned(),
            format!("git cherry-pick {first} || git cherry-pick --abort"),
            "git merge -q --squash trial; git commit -qm Night; git revert --no-edit HEAD".to_owned(),
            "true".to_owned(),
        ];
        w.sh(&format!("git commit -qam Notes --allow-empty; {{ {}; }} >/dev/null", taking[way]));
        held = if way == 4 { tasks_on("main") } else { tasks_on("trial") };
        story.push(format!("way {way}"));
        if dice.bool() {
            w.sh("git branch -qD trial");
            held = tasks_on("main");
            story.push("deleted".into());
        }
        if let Some(task) = dice.choice(tasks_on("main")).filter(|_| way < 3 && dice.bool()) {
            w.sh(&format!("T={task}; {TAKE_BACK}"));
            held.remove(&task);
            story.push(format!("took back {task}"));
        }
    }
}

#[test]
fn nothing_is_built_twice_or_skipped_while_it_is_missing() {
    play(std::env::var("NIGHTS_SEED").map_or(1, |seed| seed.parse().unwrap()));
}
