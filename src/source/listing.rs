//! From a source's items to the tasks that can be run, with an account of all the rest. This is pure.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use super::item::{Aside, Item, List, Note};
use crate::base::text::commas;
use crate::git::Checkout;

/// No tracker nests deeper, and a ring of parents must end.
const DEPTH: usize = 16;

/// A source, as a plan will have it.
pub struct Listing {
    pub title: Option<String>,
    /// What holds for all its tasks.
    pub opening: Option<String>,
    /// Each waits only for others of these.
    pub tasks: Vec<Item>,
    /// Each has its reason.
    pub left_out: Vec<Item>,
    pub notes: Vec<Note>,
}

/// Which item is which, and how they nest.
struct Tree<'l> {
    items: &'l [Item],
    by_key: HashMap<String, usize>,
    children: Vec<Vec<usize>>,
    key: &'l dyn Fn(&str) -> String,
}

impl Listing {
    /// `key` gives what two spellings of one id have in common. Files are named from `root`.
    pub(super) fn of(list: List, key: &dyn Fn(&str) -> String, root: &Path) -> Self {
        let List { title, opening, mut items, mut notes, .. } = list;
        let tree = Tree::of(&items, key);
        let needs: Vec<_> = (0..items.len()).map(|index| tree.needs(index, &mut notes)).collect();
        let wholes: Vec<_> =
            (0..items.len()).map(|index| Some(items[tree.parent(index)?].title.clone())).collect();
        for (item, needs) in items.iter_mut().zip(&needs) {
            // What blocks it is in the list, so it can go once that has.
            item.aside.take_if(|aside| *aside == Aside::Blocked && !needs.is_empty());
        }
        notes.extend(super::give_unique_ids(&mut items).into_iter().map(Note::Repeated));
        hold_back(&mut items, &needs);
        for (index, whole) in wholes.into_iter().enumerate() {
            items[index].after = needs[index].iter().map(|other| items[*other].id.clone()).collect();
            items[index].say("It is part of: ", whole.filter(|whole| whole.contains(' ')));
        }
        let (mut tasks, left_out): (Vec<_>, Vec<_>) =
            items.into_iter().partition(|item| item.aside.is_none());
        for task in tasks.iter_mut() {
            point_at_files(task, root);
        }
        let optional: Vec<_> =
            tasks.iter().filter(|task| task.is_optional).map(|task| task.id.clone()).collect();
        if !optional.is_empty() {
            notes.push(Note::Optional(optional));
        }
        Self { title, opening, tasks, left_out, notes }
    }
}

impl<'l> Tree<'l> {
    fn of(items: &'l [Item], key: &'l dyn Fn(&str) -> String) -> Self {
        let by_key = items.iter().enumerate().rev().map(|(index, item)| (key(&item.id), index)).collect();
        let mut tree = Self { items, by_key, children: vec![Vec::new(); items.len()], key };
        for index in 0..items.len() {
            if let Some(parent) = tree.parent(index) {
                tree.children[parent].push(index);
            }
        }
        tree
    }

    fn find(&self, id: &str) -> Option<usize> {
        self.by_key.get(&(self.key)(id)).copied()
    }

    fn parent(&self, index: usize) -> Option<usize> {
        self.find(self.items[index].parent.as_ref()?)
    }

    fn ancestors(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.parent(index), |each| self.parent(*each)).take(DEPTH)
    }

    /// The unfinished items that `index` waits for: its own, those of what it is part of, and its parts.
    fn needs(&self, index: usize, notes: &mut Vec<Note>) -> Vec<usize> {
        let item = &self.items[index];
        if !matches!(item.aside, None | Some(Aside::Blocked)) {
            return Vec::new();
        }
        let mut wanted = Vec::new();
        for on in &item.after {
            let (item, found) = (item.id.clone(), self.find(on));
            match found.map(|other| &self.items[other].aside) {
                None => notes.push(Note::Absent { item, on: on.clone() }),
                Some(Some(Aside::Cancelled)) => notes.push(Note::Cancelled { item, on: on.clone() }),
                Some(Some(Aside::Group)) if self.ancestors(index).any(|whole| Some(whole) == found) => {}
                Some(_) => wanted.extend(found),
            }
        }
        for whole in self.ancestors(index) {
            let is_outside = |other: &usize| self.ancestors(*other).all(|above| above != whole);
            match self.items[whole].aside {
                None | Some(Aside::Group | Aside::Blocked) => wanted
                    .extend(self.items[whole].after.iter().filter_map(|id| self.find(id)).filter(is_outside)),
                Some(Aside::Deferred) => wanted.push(whole),
                _ => {}
            }
        }
        let builds_on_it =
            |part: &usize| self.items[*part].after.iter().any(|id| self.find(id) == Some(index));
        if !self.children[index].iter().any(builds_on_it) {
            wanted.extend(&self.children[index]);
        }
        let (mut seen, mut needs) = (HashSet::from([index]), Vec::new());
        while let Some(other) = wanted.pop() {
            match &self.items[other].aside {
                _ if !seen.insert(other) => {}
                Some(Aside::Group) => wanted.extend(&self.children[other]),
                aside if aside.as_ref().is_none_or(Aside::holds_up) => needs.push(other),
                _ => {}
            }
        }
        needs.sort_unstable();
        needs
    }
}

/// Sets aside all that waits, however indirectly, for what will not be done.
fn hold_back(items: &mut [Item], needs: &[Vec<usize>]) {
    let mut waiting = vec![Vec::new(); items.len()];
    for (index, needs) in needs.iter().enumerate() {
        for other in needs.iter() {
            waiting[*other].push(index);
        }
    }
    let mut held: Vec<_> =
        (0..items.len()).filter(|each| items[*each].aside.as_ref().is_some_and(Aside::holds_up)).collect();
    while let Some(cause) = held.pop() {
        for index in &waiting[cause] {
            if items[*index].aside.is_none() {
                items[*index].aside = Some(Aside::WaitsFor(items[cause].id.clone()));
                held.push(*index);
            }
        }
    }
}

/// Two agents that each ticked their own box would conflict.
fn point_at_files(task: &mut Item, root: &Path) {
    let named = |file: &Path| file.strip_prefix(root).unwrap_or(file).display().to_string();
    task.say("Read first: ", Some(commas(task.specs.iter().map(|file| named(file)))));
    task.say(
        super::FILE_LABEL,
        task.file.as_ref().map(|file| format!("{}. Leave that list as it is.", named(file))),
    );
}

/// The spec files that the briefs point at, and that git does not have.
pub fn uncommitted(root: &Path, listing: &Listing) -> Option<Note> {
    let specs: BTreeSet<_> = listing
        .tasks
        .iter()
        .flat_map(|task| &task.specs)
        .map(|file| file.strip_prefix(root).unwrap_or(file))
        .collect();
    specs.first()?;
    let tracked = Checkout::open(root)?.tracked().ok()?;
    let tracked: HashSet<_> = tracked.iter().flat_map(|file| Path::new(file).ancestors()).collect();
    let missing: Vec<_> = specs
        .into_iter()
        .filter(|file| !tracked.contains(file))
        .map(|file| file.display().to_string())
        .collect();
    (!missing.is_empty()).then_some(Note::Uncommitted(missing))
}
