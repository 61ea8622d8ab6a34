//! The method by which an item lands, and the subject of its commit.

use super::item::revert_of;
use super::{QueueItem, Target};
use crate::base::secrets::mask_text;
use crate::base::text::clip;
use crate::git::Logged;
use crate::hub::settings::choices::LandMethod;

/// The most characters of a subject that strict hooks allow.
const SHORT: usize = 50;

impl Target {
    /// A list's history is one commit for each task, and a mark alone has nothing to merge.
    pub(super) fn method_for(&self, item: &QueueItem) -> LandMethod {
        match self.method {
            Some(method) if !item.is_unchanged => method,
            _ if item.is_listed || item.is_unchanged => LandMethod::Squash,
            _ => LandMethod::Merge,
        }
    }
    /// The subjects that `item`, which has the commits `own`, could land with, the best first. Unless the settings give one, those
    /// after the first are for a `commit-msg` hook that refuses it: the developer's have passed that hook already.
    pub(super) fn subjects(&self, item: &QueueItem, own: &[Logged]) -> Vec<String> {
        let written: Vec<&str> =
            own.iter().filter(|each| each.parents.len() == 1).map(Logged::subject).collect();
        let is_a_merge = self.method_for(item) == LandMethod::Merge;
        let first = written.first().copied().filter(|_| !is_a_merge);
        let last = written.last().copied().filter(|_| self.method_for(item) == LandMethod::Rebase);
        let title = clip(&mask_text(item.title.as_deref().or(last).or(first).unwrap_or(&item.branch)), 200);
        if item.is_a_revert {
            return vec![
                revert_of(&title),
                conventional("revert:", &title),
                conventional("chore: revert", &title),
            ];
        }
        if let Some(template) = &self.message {
            let id = item.id.as_ref().map_or(item.branch.as_str(), |id| id.as_str());
            let team = item.task.as_ref().map_or("", |(team, _)| team.as_str());
            let fields = [
                ("title", &*title),
                ("id", id),
                ("task", id),
                ("team", team),
                ("branch", &item.branch),
                ("target", &self.branch),
            ];
            return vec![fill(template, &fields)];
        }
        let best = match written[..] {
            [only] if item.is_proposal => only.to_owned(),
            _ if is_a_merge && !item.is_proposal => self.merge_subject(item),
            _ => title.clone(),
        };
        let feature = written.iter().find(|subject| subject.starts_with("feat"));
        let theirs =
            feature.into_iter().chain(written.first()).chain(written.last()).map(ToString::to_string);
        let mut all = vec![best];
        for other in theirs.chain([conventional("chore:", &title)]) {
            all.extend((!all.contains(&other)).then_some(other));
        }
        all
    }

    /// As git words it, which most hooks let pass.
    pub(super) fn merge_subject(&self, item: &QueueItem) -> String {
        format!("Merge {} into {}", item.branch, self.branch)
    }
}

/// A subject that begins with `kind`, with as many of the words of `title` as are short enough.
fn conventional(kind: &str, title: &str) -> String {
    let whole = format!("{kind} {}", title.to_lowercase());
    let start = &whole[..whole.floor_char_boundary(SHORT)];
    let words =
        start.rsplit_once(' ').filter(|(words, _)| start.len() < whole.len() && words.len() > kind.len());
    words.map_or(start, |(words, _)| words).trim_end_matches(['.', ',']).to_owned()
}

/// In one pass, so that braces in a title stay as they are.
fn fill(template: &str, fields: &[(&str, &str)]) -> String {
    let mut parts = template.split('{');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |filled, part| {
        let known = |(name, value): &(&str, &str)| {
            Some(format!("{value}{}", part.strip_prefix(name)?.strip_prefix('}')?))
        };
        filled + &fields.iter().find_map(known).unwrap_or_else(|| format!("{{{part}"))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_long_title_is_cut_at_a_word() {
        let title = "Make sure that the shopping cart remembers what was put in it.";
        assert_eq!(super::conventional("chore:", title), "chore: make sure that the shopping cart remembers");
    }

    #[test]
    fn a_title_stays_text() {
        let fields = [("title", "Use {id}"), ("id", "T1")];
        assert_eq!(super::fill("feat({id}): {title} {x}", &fields), "feat(T1): Use {id} {x}");
    }
}
