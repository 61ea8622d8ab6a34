//! A Markdown checklist, such as `TODO.md`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::item::{self, Item, List};
use super::markdown::{self, Checkbox, Outline};
use super::{Document, Grouping, Reader, Selection, Sign, SourceError};

/// Sections that are called these, with a number, are meant to be done in order.
const STAGES: [&str; 4] = ["phase", "step", "stage", "milestone"];

pub struct Checklist;

impl Reader for Checklist {
    fn files_in(&self, folder: &Path) -> Vec<PathBuf> {
        super::first_of(folder, &["tasks.md", "TODO.md", "todo.md"])
    }

    fn recognises(&self, document: &Document) -> Option<Sign> {
        let has_boxes = || document.outline().is_some_and(|outline| !outline.boxes.is_empty());
        (document.is_markdown() || has_boxes()).then_some(Sign::Faint)
    }

    fn read(&self, document: &Document, selection: &Selection) -> Result<List, SourceError> {
        let outline = document.require_boxes()?;
        let mut items = match selection.by {
            Grouping::Item => by_item(&outline),
            Grouping::Heading => by_heading(&outline, document.name()),
        };
        items.extend(outline.strays());
        Ok(List { title: outline.title(), opening: outline.opening(), items, ..List::default() })
    }
}

fn by_item(outline: &Outline) -> Vec<Item> {
    let mut taken = HashSet::new();
    let item = |boxes: &[Checkbox]| {
        let (first, nested) = boxes.split_first()?;
        let text = Some(outline.covered(boxes)).filter(|text| text.trim().contains(['\n', '\r']));
        let item = titled(outline, &first.title, first.heading, &mut taken);
        let mut item = markdown::gather(item, boxes, text.unwrap_or_default());
        item.criteria = markdown::criteria(nested);
        item.instructions = outline.introductions(first.heading);
        item.say(item::HEADING_LABEL, Some(trail(outline, first.heading)));
        Some(item)
    };
    outline.boxes.chunk_by(|_, next| next.is_nested).filter_map(item).collect()
}

fn by_heading(outline: &Outline, file: &str) -> Vec<Item> {
    let mut taken = HashSet::new();
    let item = |boxes: &[Checkbox]| {
        let heading = boxes.first()?.heading;
        let own = heading.map(|each| &outline.headings[each]);
        let item = titled(outline, own.map_or(file, |own| &own.title), heading, &mut taken);
        let mut item = markdown::gather(item, boxes, outline.section(heading, usize::MAX));
        item.criteria = markdown::criteria(boxes);
        item.instructions = outline.introductions(own.and_then(|own| own.parent));
        item.say(item::HEADING_LABEL, Some(trail(outline, own.and_then(|own| own.parent))));
        Some(item)
    };
    let mut items: Vec<_> = outline.boxes.chunk_by(|a, b| a.heading == b.heading).filter_map(item).collect();
    let mut last = None;
    for stage in items.iter_mut().filter(|item| item.aside.is_none() && is_a_stage(&item.title)) {
        stage.after.extend(last.replace(stage.id.clone()));
    }
    items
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

fn is_a_stage(title: &str) -> bool {
    title.split_once(' ').is_some_and(|(word, rest)| {
        STAGES.contains(&&*word.to_lowercase()) && rest.starts_with(|c: char| c.is_ascii_digit())
    })
}
