//! A Markdown list, such as `TODO.md`, whose tasks are its boxes or its headings.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::item::{self, Aside, Item, List};
use super::markdown::{self, Checkbox, Outline};
use super::order::{self, Names};
use super::shape::{self, Series};
use super::{Document, Grouping, Reader, Selection, Sign, SourceError};

pub struct Checklist;

/// An item, with what says where it belongs in the order.
struct Placed<'o> {
    item: Item,
    /// What it says that it comes after.
    clauses: Vec<String>,
    /// The sections that it is in, the nearest first: where each begins in the file, and its title.
    sections: Vec<(usize, &'o str)>,
    number: Option<&'o str>,
}

impl Reader for Checklist {
    fn files_in(&self, folder: &Path) -> Vec<PathBuf> {
        super::first_of(folder, &["tasks.md", "TODO.md", "todo.md"])
    }

    fn recognises(&self, document: &Document) -> Option<Sign> {
        let has_boxes = || document.outline().is_some_and(|outline| !outline.boxes.is_empty());
        let has_tasks = || document.outline().is_some_and(|outline| shape::series(&outline).is_some());
        (document.is_markdown() || has_boxes() || has_tasks()).then_some(Sign::Faint)
    }

    fn read(&self, document: &Document, selection: &Selection) -> Result<List, SourceError> {
        let outline = Outline::of(&document.text);
        let only_criteria = outline.boxes.iter().all(|each| shape::is_a_criterion(&outline, each));
        let series = (selection.by == Grouping::Heading).then(|| {
            let plain = || Series { headings: shape::plain_sections(&outline), is_ordered: true };
            shape::series(&outline).or(only_criteria.then(plain)).filter(|series| !series.headings.is_empty())
        });
        // What is in a task's own section goes to its agent, even in a code block.
        let headings = series.iter().flatten().flat_map(|series| &series.headings);
        let strays: Vec<Item> =
            outline.strays(&headings.map(|each| outline.extent(*each)).collect::<Vec<_>>()).collect();
        let (placed, opening) = match series {
            Some(Some(series)) => (by_series(&outline, &series), outline.all_but(&series.headings)),
            _ if outline.boxes.is_empty() => return Err(SourceError::NoBoxes),
            Some(None) => (by_section(&outline, document.name()), outline.opening()),
            None => (by_item(&outline, only_criteria), outline.opening()),
        };
        let mut items = in_stated_order(placed)?;
        items.extend(strays);
        Ok(List { title: outline.title(), opening, items, ..List::default() })
    }
}

fn by_item<'o>(outline: &'o Outline, only_criteria: bool) -> Vec<Placed<'o>> {
    let mut taken = HashSet::new();
    let place = |boxes: &'o [Checkbox]| {
        let (first, nested) = boxes.split_first()?;
        let (title, stated) = order::take_clauses(&first.lines);
        let (text, clauses) = order::take_clauses(outline.covered(boxes));
        let title = if stated.is_empty() { first.title.clone() } else { markdown::one_line(&title) };
        let item = titled(outline, &title, first.heading, &mut taken);
        let mut item =
            markdown::gather(item, boxes, if text.trim().contains(['\n', '\r']) { &text } else { "" });
        item.criteria = markdown::criteria(nested);
        item.instructions = outline.introductions(first.heading);
        item.say(item::HEADING_LABEL, Some(trail(outline, first.heading)));
        if shape::is_unwanted(outline, first) {
            item.aside.get_or_insert(Aside::OutOfScope);
        } else if !only_criteria && shape::is_a_criterion(outline, first) {
            item.aside.get_or_insert(Aside::Criterion);
        }
        let caption = first.caption.iter().map(|(start, caption)| (*start, caption.as_str()));
        let sections = caption.chain(sections(outline, first.heading)).collect();
        Some(Placed { item, clauses, sections, number: outline.list_number(first) })
    };
    let mut placed: Vec<_> = outline.boxes.chunk_by(|_, next| next.is_nested).filter_map(place).collect();
    wait_for_earlier_stages(&mut placed);
    placed
}

/// One item for each section that has boxes.
fn by_section<'o>(outline: &'o Outline, file: &str) -> Vec<Placed<'o>> {
    let mut taken = HashSet::new();
    let place = |boxes: &[Checkbox]| {
        let heading = boxes.first()?.heading;
        let own = heading.map(|each| &outline.headings[each]);
        let item = titled(outline, own.map_or(file, |own| &own.title), heading, &mut taken);
        let mut placed = of_section(outline, item, heading, boxes, outline.section(heading, usize::MAX));
        placed.item.instructions = outline.introductions(own.and_then(|own| own.parent));
        Some(placed)
    };
    let mut placed: Vec<_> =
        outline.boxes.chunk_by(|a, b| a.heading == b.heading).filter_map(place).collect();
    wait_for_earlier_stages(&mut placed);
    placed
}

/// One item for each heading of `series`, with all that is under it. The other boxes are set aside.
fn by_series<'o>(outline: &'o Outline, series: &Series) -> Vec<Placed<'o>> {
    let (mut taken, mut placed, mut last) = (HashSet::new(), Vec::new(), None);
    for &heading in &series.headings {
        let own = &outline.headings[heading];
        let (boxes, text) = (outline.boxes_under(heading), outline.section(Some(heading), own.level));
        let item = titled(outline, own.name(), Some(heading), &mut taken);
        let mut one = of_section(outline, item, Some(heading), boxes, text);
        one.item.marks.extend(own.mark.clone());
        if own.says_done() {
            one.item.aside = Some(Aside::Finished);
        } else if let Some(stated) = markdown::status(text).and_then(|status| Aside::of_status(&status)) {
            one.item.aside.get_or_insert(stated);
        }
        if series.is_ordered && one.item.aside.is_none() {
            one.item.after.extend(last.replace(one.item.id.clone()).filter(|_| one.clauses.is_empty()));
        }
        placed.push(one);
    }
    let is_outside =
        |each: &&Checkbox| !each.is_nested && each.is_open() && series.holder(outline, each).is_none();
    for checkbox in outline.boxes.iter().filter(is_outside) {
        let aside = match checkbox {
            each if shape::is_unwanted(outline, each) => Aside::OutOfScope,
            each if shape::may_be_a_criterion(outline, each) => Aside::Criterion,
            // An index of the tasks is no news.
            each if shape::label(&each.title).is_some() => continue,
            _ => Aside::UnderNoTask,
        };
        let item =
            Item { aside: Some(aside), ..titled(outline, &checkbox.title, checkbox.heading, &mut taken) };
        placed.push(Placed { item, clauses: Vec::new(), sections: Vec::new(), number: None });
    }
    placed
}

fn of_section<'o>(
    outline: &'o Outline,
    item: Item,
    heading: Option<usize>,
    boxes: &[Checkbox],
    text: &str,
) -> Placed<'o> {
    let (text, clauses) = order::take_clauses(text);
    let mut item = markdown::gather(item, boxes, &text);
    item.criteria = markdown::criteria(boxes);
    item.say(item::HEADING_LABEL, Some(trail(outline, heading.and_then(|own| outline.headings[own].parent))));
    let sections: Vec<_> = sections(outline, heading).collect();
    if boxes.is_empty() {
        item.aside = None;
    }
    if sections.iter().any(|(_, title)| shape::is_out_of_scope(title)) {
        item.aside.get_or_insert(Aside::OutOfScope);
    }
    Placed { item, clauses, sections, number: None }
}

fn sections<'o>(outline: &'o Outline, heading: Option<usize>) -> impl Iterator<Item = (usize, &'o str)> {
    outline.above(heading).map(|each| (outline.headings[each].start(), outline.headings[each].title.as_str()))
}

/// Has the items of each stage wait for the open ones of the last stage beside it that has any.
fn wait_for_earlier_stages(placed: &mut [Placed]) {
    #[derive(Default)]
    struct Stages {
        current: usize,
        open: Vec<String>,
        before: Vec<String>,
    }
    let mut by_parent: HashMap<Option<usize>, Stages> = HashMap::new();
    for Placed { item, sections, .. } in placed.iter_mut().filter(|each| each.item.aside.is_none()) {
        for (depth, (start, _)) in
            sections.iter().enumerate().filter(|(_, (_, title))| shape::is_a_stage(title))
        {
            let stages = by_parent.entry(sections.get(depth + 1).map(|(parent, _)| *parent)).or_default();
            if stages.current != *start {
                (stages.current, stages.before) = (*start, std::mem::take(&mut stages.open));
            }
            item.after.extend(stages.before.iter().cloned());
            stages.open.push(item.id.clone());
        }
    }
}

/// The items, each after those that it names.
fn in_stated_order(placed: Vec<Placed>) -> Result<Vec<Item>, SourceError> {
    let sections: Vec<Vec<&str>> =
        placed.iter().map(|each| each.sections.iter().map(|(_, title)| *title).collect()).collect();
    let numbers: Vec<_> = placed.iter().map(|each| each.number).collect();
    let (mut items, clauses): (Vec<_>, Vec<_>) =
        placed.into_iter().map(|each| (each.item, each.clauses)).unzip();
    if clauses.iter().all(Vec::is_empty) {
        return Ok(items);
    }
    let names = Names::of(&items, &sections, &numbers);
    for (own, clauses) in clauses.into_iter().enumerate().filter(|(_, clauses)| !clauses.is_empty()) {
        for said in clauses.iter().filter(|_| items[own].aside.is_none()).collect::<Vec<_>>() {
            let ids = names.resolve(&items, own, said)?;
            items[own].after.extend(ids);
        }
        items[own].say(item::ORDER_LABEL, Some(clauses.join("; ")));
    }
    Ok(items)
}

/// Of those with one title, all but the first are told apart by their headings.
fn titled(outline: &Outline, title: &str, heading: Option<usize>, taken: &mut HashSet<String>) -> Item {
    let mut id = item::slug(title);
    if !taken.insert(id.clone()) {
        id = item::slug(&format!("{title} {}", trail(outline, heading)));
    }
    Item { is_optional: outline.is_optional(heading), ..Item::new(id, title) }
}

/// The headings that lead to `heading`, less the file's own title.
fn trail(outline: &Outline, heading: Option<usize>) -> String {
    let own = outline.above(heading).filter(|each| *each > 0 || outline.headings[0].level > 1);
    let mut titles: Vec<_> = own.map(|each| outline.headings[each].title.as_str()).collect();
    titles.reverse();
    titles.join(" › ")
}
