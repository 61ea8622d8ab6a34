//! Kiro's `.kiro/specs/NAME/tasks.md`: numbered boxes, in which `1.1` belongs to `1.` however it is indented.

use super::item::{self, Item, List};
use super::markdown::{self, Checkbox};
use super::{Document, Reader, Selection, Sign, SourceError};

const SPECS: [&str; 3] = ["requirements.md", "bugfix.md", "design.md"];
const PARALLEL: &str = "(P)";

pub struct Kiro;

impl Reader for Kiro {
    fn recognises(&self, document: &Document) -> Option<Sign> {
        if document.is_task_file_of(&[".kiro", "kiro"]) {
            return Some(Sign::Place);
        }
        let outline = document.outline()?;
        let starts_whole = markdown::numbered(&outline.boxes.first()?.title)
            .is_some_and(|(number, _)| !number.contains('.'));
        let cites = || document.text.to_lowercase().contains("_requirements:");
        (starts_whole && (cites() || !document.beside(&SPECS[..2]).is_empty())).then_some(Sign::Content)
    }

    fn read(&self, document: &Document, _: &Selection) -> Result<List, SourceError> {
        let (outline, specs) = (document.require_boxes()?, document.beside(&SPECS));
        let (mut items, mut parallel, mut rest) = (Vec::new(), Vec::new(), &outline.boxes[..]);
        while let [first, later @ ..] = rest {
            let is_part = |each: &&Checkbox| each.is_nested || (is_subtask(each) && top(each) == top(first));
            let boxes;
            (boxes, rest) = rest.split_at(1 + later.iter().take_while(is_part).count());
            let title = markdown::numbered(&first.title).map_or(&*first.title, |(_, title)| title);
            let id = top(first).map_or_else(|| item::slug(title), str::to_owned);
            let item = Item::new(id, &title.replace(PARALLEL, ""));
            parallel.push(title.contains(PARALLEL));
            items.push(Item {
                criteria: markdown::criteria(&boxes[usize::from(!is_subtask(first))..]),
                specs: specs.clone(),
                instructions: outline.introductions(first.heading),
                ..markdown::gather(item, boxes, outline.covered(boxes))
            });
        }
        super::give_unique_ids(&mut items);
        item::in_order(&mut items, |index| parallel[index]);
        items.extend(outline.strays(&[]));
        Ok(List { opening: outline.opening(), items, ..List::default() })
    }
}

/// The number of the top-level item that it is, or is part of.
fn top(checkbox: &Checkbox) -> Option<&str> {
    markdown::numbered(&checkbox.title)?.0.split('.').next()
}

fn is_subtask(checkbox: &Checkbox) -> bool {
    markdown::numbered(&checkbox.title).is_some_and(|(number, _)| number.contains('.'))
}
