//! Landing tasks that one developer has done in turns on one branch.

use super::QueueItem;
use crate::git::Checkout;

/// Has tasks whose commits alternate on one branch land as one, under the checks of all. If T2 was built on a version of T1
/// that was rejected, and T1 was then fixed on top of T2, the only commit that holds nothing rejected is the last.
pub(super) fn join(repository: &Checkout, items: &mut [QueueItem]) {
    let is_completed_by = |early: &QueueItem, late: &QueueItem| {
        early.commit != late.commit
            && late.barred.is_none()
            && early.unreviewed.iter().any(|other| other.lies_under(repository, &early.commit, &late.commit))
            && repository.is_ancestor(&early.commit, &late.commit)
    };
    let count = items.len();
    let mut pairs = (0..count).flat_map(|early| (0..count).map(move |late| (early, late)));
    let all_pairs = pairs.clone();
    while let Some((early, late)) = pairs.find(|(early, late)| is_completed_by(&items[*early], &items[*late]))
    {
        let (from, to) = (items[early].commit.clone(), items[late].commit.clone());
        let joined: Vec<QueueItem> =
            items.iter().filter(|item| [&from, &to].contains(&&item.commit)).cloned().collect();
        for item in items.iter_mut() {
            for (_, version) in item.after.iter_mut().filter(|(_, version)| version.commit == from) {
                version.commit = to.clone();
            }
            if [&from, &to].contains(&&item.commit) {
                item.commit = to.clone();
                item.checks = joined.iter().flat_map(|each| each.checks.clone()).collect();
                item.hidden = joined.iter().flat_map(|each| each.hidden.clone()).collect();
            }
        }
        pairs = all_pairs.clone();
    }
}
