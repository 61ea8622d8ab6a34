//! Taskmaster's `tasks.json`: one list of tasks, or one under each tag.

use std::collections::HashSet;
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
        let has_status = json
            .root()
            .get("tasks")
            .items()
            .any(|task| task.get("status").text().is_some() && task.get("passes").text().is_none());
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
        let mut items = items.collect::<Result<Vec<_>, _>>()?;
        for (own, task) in list.get("tasks").items().enumerate() {
            for other in needed_by_subtasks(task, list.get("tasks")) {
                match items[own].id.clone() {
                    id if id == other || items[own].after.contains(&other) => {}
                    id if waits_for(&items, &other, &id) => {
                        notes.push(Note::Circular { item: id, on: other })
                    }
                    _ => items[own].after.push(other),
                }
            }
        }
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

/// The ids of the `tasks` that have open work which an open subtask of `task` needs. A bare number is a sibling's, if one has it.
fn needed_by_subtasks(task: Node, tasks: Node) -> Vec<String> {
    fn with_id<'j>(list: Node<'j>, id: &str) -> Option<Node<'j>> {
        list.items().find(|each| each.get("id").text().as_deref() == Some(id))
    }
    let open =
        task.get("subtasks").items().filter(|subtask| status(task).is_none() && status(*subtask).is_none());
    let needed = |name: String| match name.split_once('.') {
        Some((whole, part)) => {
            let subtask = with_id(tasks, whole).and_then(|other| with_id(other.get("subtasks"), part));
            (subtask.and_then(status) != Some(Aside::Finished)).then(|| whole.to_owned())
        }
        None => with_id(task.get("subtasks"), &name).is_none().then_some(name),
    };
    open.flat_map(|subtask| subtask.get("dependencies").texts()).filter_map(needed).collect()
}

/// Whether the open item `id` waits for `other`, however indirectly.
fn waits_for(items: &[Item], id: &str, other: &str) -> bool {
    let (mut left, mut seen) = (vec![id], HashSet::new());
    while let Some(next) = left.pop() {
        let item = items.iter().find(|item| item.id == next && item.aside.is_none() && seen.insert(next));
        left.extend(item.iter().flat_map(|item| &item.after).map(String::as_str));
    }
    seen.contains(other)
}

fn status(task: Node) -> Option<Aside> {
    Aside::of_status(&task.get("status").text()?)
}

/// The one that Taskmaster itself was last switched to.
fn current_tag(document: &Document) -> Option<String> {
    let state = files::read_text(&document.path.parent()?.with_file_name("state.json")).ok()??;
    Json::parse(&state).ok()?.root().get("currentTag").text()
}
