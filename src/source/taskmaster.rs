//! Taskmaster's `tasks.json`: one list of tasks, or one under each tag.

use std::path::{Path, PathBuf};

use super::item::{Aside, Item, List, Note};
use super::json::{Json, Node};
use super::{Document, Reader, Selection, Sign, SourceError};
use crate::hub::files;

const FIRST_TAG: &str = "master";
const DONE: &str = "\"done\"";

pub struct Taskmaster;

impl Reader for Taskmaster {
    fn files_in(&self, folder: &Path) -> Vec<PathBuf> {
        super::first_of(folder, &["tasks.json", "tasks/tasks.json", ".taskmaster/tasks/tasks.json"])
    }

    fn recognises(&self, document: &Document) -> Option<Sign> {
        let json = document.json()?;
        // A plan of ours has `tasks` too, and a status only where it names its team.
        let has_status = json.root().get("tasks").items().any(|task| task.get("status").text().is_some());
        let is_tagged = json.root().entries().any(|(_, tag)| tag.get("tasks").is_list());
        (is_tagged || (has_status && json.root().get("team").text().is_none())).then_some(Sign::Content)
    }

    fn read(&self, document: &Document, selection: &Selection) -> Result<List, SourceError> {
        let json = Json::parse(&document.text)?;
        let tags = [(FIRST_TAG, json.root())].into_iter().chain(json.root().entries());
        let tags: Vec<_> = tags.filter(|(_, tag)| tag.get("tasks").is_list()).collect();
        let named = |wanted: &str| tags.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
        let chosen = match (&selection.tag, &tags[..]) {
            (_, []) => return Err(SourceError::Missing { place: "it".into(), key: "tasks" }),
            (Some(wanted), _) => named(wanted),
            (None, [only]) => Some(only),
            (None, _) => current_tag(document).and_then(|current| named(&current)).or(named(FIRST_TAG)),
        };
        let known = tags.iter().map(|(name, _)| name.to_string()).collect();
        let (tag, list) = chosen.ok_or(SourceError::Tag { given: selection.tag.clone(), known })?;

        let mut notes = Vec::new();
        for (other, list) in tags.iter().filter(|(name, _)| name != tag) {
            let open = list.get("tasks").items().filter(|task| status(*task).is_none()).count();
            if open > 0 {
                notes.push(Note::OtherTag { tag: other.to_string(), open });
            }
        }
        let items = list.get("tasks").items().zip(1..).map(|(task, number)| item(task, number, &mut notes));
        let items = items.collect::<Result<_, _>>()?;
        Ok(List {
            opening: None,
            title: list.get("metadata").get("projectName").text(),
            items,
            notes,
            tag: Some(tag.to_string()),
        })
    }
}

fn item(task: Node, number: usize, notes: &mut Vec<Note>) -> Result<Item, SourceError> {
    let id = task.require("id", || format!("task number {number}"))?;
    let mut item =
        Item { aside: status(task), ..Item::new(id, &task.get("title").text().unwrap_or_default()) };
    item.say("", task.get("description").text());
    item.say("", task.get("details").text());
    // To wait for a subtask is to wait for its task.
    item.after = task
        .get("dependencies")
        .texts()
        .iter()
        .filter_map(|id| Some(id.split('.').next()?.to_owned()))
        .collect();
    item.marks.extend(task.get("status").mark(item.aside != Some(Aside::Finished), DONE));
    for subtask in task.get("subtasks").items() {
        let (title, aside) = (subtask.get("title").text(), status(subtask));
        item.marks.extend(subtask.get("status").mark(aside.is_none(), DONE));
        if let Some(aside) = aside {
            item.say("", title.map(|title| format!("Leave out the subtask \"{title}\": {aside}.")));
            continue;
        }
        item.criteria.extend(title.clone());
        item.say("Subtask: ", title);
        item.say("", subtask.get("description").text());
        item.say("", subtask.get("details").text());
    }
    if item.aside == Some(Aside::Finished) && !item.criteria.is_empty() {
        notes.push(Note::OpenSubtasks(item.id.clone()));
    }
    // A criterion is shown on one line, and cut short.
    item.say("How to test it: ", task.get("testStrategy").text());
    item.criteria.extend(task.get("testStrategy").text());
    Ok(item)
}

fn status(task: Node) -> Option<Aside> {
    Aside::of_status(&task.get("status").text()?)
}

/// The one that Taskmaster itself was last switched to.
fn current_tag(document: &Document) -> Option<String> {
    let state = files::read_text(&document.path.parent()?.with_file_name("state.json")).ok()??;
    Json::parse(&state).ok()?.root().get("currentTag").text()
}
