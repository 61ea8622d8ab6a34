//! A Markdown list, such as `TODO.md`, whose tasks are its boxes or its headings.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::item::{self, Aside, Item, List};
use super::markdown::{self, Checkbox, Outline};
use super::order::{self, Names};
use super::shape::{self, Series};
use super::{Document, Grouping, Reader, Selection, Sign, SourceError};

/// The most of a list's closing criteria that go into each brief.
const MOST_CRITERIA: usize = 50;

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
            let stages = || Series { headings: shape::stages(&outline), is_ordered: true };
            let series = shape::series(&outline).or((!shape::bare_stages(&outline).is_empty()).then(stages));
            series.or(only_criteria.then(plain)).filter(|series| !series.headings.is_empty())
        });
        // What is in a task's own section goes to its agent, even in a code block.
        let headings = series.iter().flatten().flat_map(|series| &series.headings);
        let mut strays: Vec<Item> =
            outline.strays(&headings.map(|each| outline.extent(*each)).collect::<Vec<_>>()).collect();
        let (placed, opening) = match series {
            Some(Some(series)) => (by_series(&outline, &series), outline.all_but(&series.headings)),
            _ if outline.boxes.is_empty() => return Err(SourceError::NoBoxes),
            Some(None) => (by_section(&outline, document.name()), outline.opening()),
            None => {
                strays.extend(without_boxes(&outline));
                let placed = by_item(&outline, only_criteria);
                let parts: Vec<String> =
                    outline.opening().into_iter().chain(closing_criteria(&placed)).collect();
                (placed, (!parts.is_empty()).then(|| parts.join("\n\n")))
            }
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

/// What looks like work in a list of boxes, and has none.
fn without_boxes(outline: &Outline) -> Vec<Item> {
    let stages = shape::bare_stages(outline)
        .into_iter()
        .map(|each| (&*outline.headings[each].title, Aside::BareStage));
    let bullets =
        outline.bullets.iter().filter(|each| each.is_among_boxes).map(|each| (each.title, Aside::NoBox));
    stages
        .chain(bullets)
        .map(|(title, aside)| Item { aside: Some(aside), ..Item::new(item::slug(title), title) })
        .collect()
}

fn closing_criteria(placed: &[Placed]) -> Option<String> {
    let criteria = placed.iter().filter(|each| each.item.aside == Some(Aside::Criterion));
    let lines: String = criteria.map(|each| format!("\n- {}", each.item.title)).take(MOST_CRITERIA).collect();
    (!lines.is_empty())
        .then(|| format!("The list's criteria, for its tasks together and not for each alone:{lines}"))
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

/// Has the items of each stage wait for the open ones of the stage before it. Any other section that follows the stages, such
/// as "Later", waits for the last.
fn wait_for_earlier_stages(placed: &mut [Placed]) {
    struct Section {
        start: usize,
        rank: Option<(String, Vec<u32>)>,
        open: Vec<usize>,
    }
    let mut by_parent: BTreeMap<Option<usize>, Vec<Section>> = BTreeMap::new();
    for (place, each) in placed.iter().enumerate().filter(|(_, each)| each.item.aside.is_none()) {
        for (depth, &(start, title)) in each.sections.iter().enumerate() {
            let siblings =
                by_parent.entry(each.sections.get(depth + 1).map(|(parent, _)| *parent)).or_default();
            match siblings.last_mut().filter(|last| last.start == start) {
                Some(last) => last.open.push(place),
                None => siblings.push(Section { start, rank: shape::rank(title), open: vec![place] }),
            }
        }
    }
    for siblings in by_parent.values() {
        let mut stages: Vec<&Section> = siblings.iter().filter(|each| each.rank.is_some()).collect();
        let Some(end) = stages.last().map(|last| last.start) else { continue };
        // A roadmap may have its latest version first.
        let ranks = || stages.iter().flat_map(|each| &each.rank);
        if ranks().zip(ranks().skip(1)).all(|(a, b)| a.0 == b.0 && a.1 > b.1 && !b.1.is_empty()) {
            stages.reverse();
        }
        let later =
            siblings.iter().filter(|each| each.start > end).map(|each| (stages[stages.len() - 1], each));
        for (before, section) in stages.windows(2).map(|pair| (pair[0], pair[1])).chain(later) {
            let ids: Vec<String> = before.open.iter().map(|place| placed[*place].item.id.clone()).collect();
            for place in &section.open {
                placed[*place].item.after.extend(ids.iter().cloned());
            }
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
    let mentions: Vec<_> = items.iter().map(|item| order::mention(&item.title)).collect();
    if clauses.iter().all(Vec::is_empty) && mentions.iter().all(Option::is_none) {
        return Ok(items);
    }
    let names = Names::of(&items, &sections, &numbers);
    let known: HashSet<String> = items.iter().map(|item| item.id.clone()).collect();
    for (own, said) in mentions.iter().enumerate().filter_map(|(own, said)| Some((own, said.as_ref()?))) {
        let ids = names.resolve(&items, own, said).unwrap_or_default();
        items[own].after.extend(ids.into_iter().filter(|id| known.contains(id)));
    }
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
