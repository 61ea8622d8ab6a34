//! OpenSpec's `openspec/changes/NAME/`: a proposal, and a `tasks.md` that is one task as a whole.

use std::path::{Path, PathBuf};

use super::item::{Aside, Item, List};
use super::markdown::{self, Outline};
use super::{Document, Reader, Selection, Sign, SourceError};

const TASKS: &str = "tasks.md";
const PROPOSAL: &str = "proposal.md";

pub struct OpenSpec;

impl Reader for OpenSpec {
    fn files_in(&self, folder: &Path) -> Vec<PathBuf> {
        let change = |folder: &Path| super::first_of(folder, &[TASKS, PROPOSAL]);
        let all =
            super::first_of(folder, &["openspec/changes", "changes"]).pop().unwrap_or(folder.to_owned());
        let changes = super::entries(&all).into_iter().chain(super::entries(&all.join("archive")));
        Some(change(folder))
            .filter(|own| !own.is_empty())
            .unwrap_or_else(|| changes.flat_map(|each| change(&each)).collect())
    }

    fn recognises(&self, document: &Document) -> Option<Sign> {
        let has_proposal =
            [TASKS, PROPOSAL].contains(&document.name()) && !document.beside(&[PROPOSAL]).is_empty();
        if has_proposal || document.is_task_file_of(&["openspec"]) {
            return Some(Sign::Place);
        }
        let outline = document.outline().filter(|_| document.name().ends_with(TASKS))?;
        let first = outline.boxes.first()?;
        let is_numbered = markdown::numbered(&outline.headings[first.heading?].title).is_some()
            && markdown::numbered(&first.title).is_some_and(|(number, _)| number.contains('.'));
        is_numbered.then_some(Sign::Content)
    }

    fn read(&self, document: &Document, _: &Selection) -> Result<List, SourceError> {
        let name = match document.name().strip_suffix("-tasks.md") {
            Some(name) => name,
            None => document.folders().next().unwrap_or("change"),
        };
        let title = crate::base::text::sentence(&name.replace('-', " "));
        let outline = Outline::of(if document.name() == PROPOSAL { "" } else { &document.text });
        let mut item = Item {
            criteria: markdown::criteria(&outline.boxes),
            touches: markdown::paths(&outline.boxes),
            specs: document.beside(&[PROPOSAL, "design.md", "specs"]),
            ..markdown::gather(Item::new(name, title.trim_end_matches('.')), &outline.boxes, &document.text)
        };
        if document.folders().nth(1) == Some("archive") {
            item.aside.get_or_insert(Aside::Archived);
            return Ok(List { items: vec![item], ..List::default() });
        }
        if outline.boxes.is_empty() {
            item.aside = Some(Aside::NoTasks);
        }
        let strays = outline.strays(&[]).map(|stray| Item { id: format!("{name}-{}", stray.id), ..stray });
        Ok(List { items: [item].into_iter().chain(strays).collect(), ..List::default() })
    }
}
