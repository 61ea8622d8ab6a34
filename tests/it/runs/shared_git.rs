//! Worktrees share the person's git configuration and stash, and leave both as they were.

use super::{ONE, PASS, WORK};
use crate::support::World;

fn theirs(w: &World) -> String {
    w.sh("cat .git/config ../.gitconfig; git stash list --format='%H %gs'")
}

#[test]
fn what_an_agent_or_its_set_up_configures_holds_in_its_worktree_alone() {
    let configures = "git config user.email agent@example.com; git config --global pull.rebase true
        git -C $HOME/shop config --local core.hooksPath /dev/null; git remote add mine ../nowhere
        git config user.email >$HOME/own; git config hooks.installed >>$HOME/own
        git init -q $HOME/scratch; git -C $HOME/scratch config user.name Other";
    let w = World::planned(
        &format!("{configures}\n{WORK}"),
        &format!("git config user.email >$HOME/next; {PASS}"),
        ONE,
    );
    w.configure("setup: git config hooks.installed yes");
    let before = theirs(&w);
    w.assert_clean(&w.running("").json());
    assert_eq!(theirs(&w), before);
    assert_eq!(
        w.sh("cat ../own ../next; git -C ../scratch config --local user.name"),
        "agent@example.com\nyes\ntest@example.com\nOther"
    );
}

#[test]
fn an_agent_takes_only_its_own_entries_from_the_stash_and_leaves_none_there() {
    let stashes = "git stash drop; git stash pop; git stash clear; git stash drop 'stash@{0}'
        echo first >>readme; git stash -q; (cd $HOME/shop; echo later >>readme; git stash -q; git stash list --format='%H %gs' | grep main >$HOME/listed)
        git stash pop -q; cp readme $HOME/popped; git stash -q";
    let w = World::planned(&format!("{stashes}\n{WORK}"), PASS, ONE);
    w.sh("echo mine >>readme; git stash -q");
    w.assert_clean(&w.running("").json());
    assert_eq!(w.sh("git stash list --format='%H %gs'"), w.sh("cat ../listed"));
    assert_eq!(w.sh("wc -l <../listed; cat ../popped"), "2\nshop\nfirst");
    assert_eq!(
        w.sh("git show $(git for-each-ref --format '%(refname)' refs/legion/recovery):readme"),
        "shop\nfirst"
    );
}
