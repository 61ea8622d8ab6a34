//! A process and everything that it started, however that has tried to get away.
//!
//! A process group is not enough, since a daemon leaves it. So a member is known in two more ways:
//! by descent from the head, which is kept whole by the [`reaper`](super::reaper) where the system
//! allows, and by a variable that names the head, which still tells after the head has been killed.
//! A cgroup would do both, but an ordinary user cannot count on being allowed to make one.

use std::collections::HashSet;
use std::time::Duration;

use rustix::process::Signal;

use super::{Listed, Liveness, Process};
use crate::base::{process, time};

/// Holds the [mark](Process::mark) of the head of a process's family, or else [`INDEPENDENT`].
pub const VARIABLE: &str = "LEGION_FAMILY";
/// Marks a process that is meant to outlive whoever started it, with all that it starts in turn.
pub const INDEPENDENT: &str = "independent";

/// How long a process may take to go once it has been killed.
const DYING: Duration = Duration::from_secs(3);

/// Ends the family of `founders`, of which the first is the head: politely, and after `grace` by force.
///
/// The caller is spared, so a head can end its own family. Returns whether the other founders are
/// now provably dead.
pub fn end(founders: &[Process], grace: Duration) -> bool {
    let caller = Process::current();
    let living = |known: &[Process]| {
        let mut members = members(founders, known);
        members.retain(|member| Some(member) != caller.as_ref() && member.probe() == Liveness::Alive);
        members
    };
    // A member stays one when the death of its parent cuts it off from the head.
    let mut known = living(&[]);
    if !known.is_empty() {
        for member in &known {
            member.signal(Signal::TERM);
            // One that is stopped could not act on it.
            member.signal(Signal::CONT);
        }
        time::poll(grace, || known.iter().all(|member| member.probe() == Liveness::Dead).then_some(()));
        // Each round also finds what was forked during the one before.
        time::poll(DYING, || {
            known = living(&known);
            for member in known.iter() {
                member.signal(Signal::KILL);
            }
            known.is_empty().then_some(())
        });
    }
    founders.iter().all(|founder| Some(founder) == caller.as_ref() || founder.probe() == Liveness::Dead)
}

/// The founders, the `known` members and whatever else belongs with them, parents before their children.
fn members(founders: &[Process], known: &[Process]) -> Vec<Process> {
    // Anywhere else, or after a reboot, the same mark may be a stranger's.
    let Some(head) = founders.first().filter(|head| head.is_local()) else { return Vec::new() };
    let mut all = process::list();
    all.retain(|each| !each.process.is_older_than(head));
    let marks: Vec<Option<String>> = all.iter().map(|each| each.process.variable(VARIABLE)).collect();
    let marked = |mark: &str| -> Vec<&Listed> {
        all.iter().zip(&marks).filter(|(_, own)| own.as_deref() == Some(mark)).map(|(each, _)| each).collect()
    };
    let founders: Vec<&Listed> =
        founders.iter().filter_map(|founder| all.iter().find(|each| each.process == *founder)).collect();

    let independent = marked(INDEPENDENT);
    // A member may have started a server for its own use, in which a unit has since been given a pane.
    let hosts_one = |server: &&Listed| independent.iter().any(|each| each.parent == server.process.pid);
    let servers = all.iter().filter(|each| each.is_mux_server).filter(hosts_one);
    // A head is itself independent of whoever started it, which does not spare its own family.
    let is_no_founder = |each: &Listed| founders.iter().all(|founder| founder.process != each.process);
    let spared = with_descendants(&all, independent.iter().copied().chain(servers), is_no_founder);
    let spared: HashSet<i32> = spared.iter().map(|each| each.process.pid).collect();

    // The number of a group is known not to have been reused only while a founder is in it.
    let has_group = founders.iter().any(|founder| founder.group == head.pid);
    let related =
        all.iter().filter(|each| (has_group && each.group == head.pid) || known.contains(&each.process));
    let roots = founders.iter().copied().chain(marked(&head.mark())).chain(related);
    let members = with_descendants(&all, roots, |each| !spared.contains(&each.process.pid));
    members.into_iter().map(|each| each.process.clone()).collect()
}

/// `roots` and what descends from them, going no further than a process that does not `count`.
fn with_descendants<'a>(
    all: &'a [Listed],
    roots: impl Iterator<Item = &'a Listed>,
    count: impl Fn(&Listed) -> bool,
) -> Vec<&'a Listed> {
    let mut seen = HashSet::new();
    let mut is_new = |each: &&Listed| count(each) && seen.insert(each.process.pid);
    let mut found: Vec<&Listed> = roots.filter(&mut is_new).collect();
    let mut next = 0;
    while let Some(parent) = found.get(next).map(|each| each.process.pid) {
        found.extend(all.iter().filter(|each| each.parent == parent).filter(&mut is_new));
        next += 1;
    }
    found
}
