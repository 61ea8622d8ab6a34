//! A Backlog.md folder: one Markdown file for each task, with its id, status and dependencies in front matter.

use std::path::{Path, PathBuf};

use super::item::{Aside, Item, List, Mark};
use super::markdown::{self, Outline};
use super::{Document, Reader, Selection, Sign, SourceError};
use crate::base::text::front_matter;
use crate::base::yaml::{self, Fields};
use crate::hub::files;

const KEYS: [&str; 8] = [
    "id",
    "title",
    "status",
    "dependencies",
    "parent_task_id",
    "modified_files",
    "references",
    "documentation",
];

pub struct Backlog;

impl Reader for Backlog {
    fn files_in(&self, folder: &Path) -> Vec<PathBuf> {
        let tasks = super::first_of(folder, &["backlog/tasks", "tasks"]).pop().unwrap_or(folder.to_owned());
        let others = ["completed", "archive/tasks"].map(|name| tasks.with_file_name(name));
        let folders =
            [tasks.clone()].into_iter().chain(others.into_iter().filter(|_| tasks.ends_with("tasks")));
        let in_order = |folder: PathBuf| {
            let mut all = super::entries(&folder);
            all.retain(|file| file.extension().is_some_and(|ending| ending == "md") && id_of(file).is_some());
            all.sort_by_cached_key(|file| id_of(file).map(numbers));
            all
        };
        folders.flat_map(in_order).collect()
    }

    fn recognises(&self, document: &Document) -> Option<Sign> {
        let (head, _) = front_matter(&document.text)?;
        ["id", "status"].iter().all(|key| value_of(head, key).is_some()).then_some(Sign::Content)
    }

    /// Backlog.md keeps a task's number when the project's prefix changes.
    fn key(&self, id: &str) -> String {
        Some(numbers(id))
            .filter(|numbers| !numbers.is_empty())
            .map_or(id.to_lowercase(), |numbers| format!("{numbers:?}"))
    }

    /// One bad file costs one task, and those that wait for it.
    fn read(&self, document: &Document, _: &Selection) -> Result<List, SourceError> {
        let unreadable = |cause| Item {
            aside: Some(Aside::Unreadable(cause)),
            ..Item::new(id_of(&document.path).unwrap_or(document.name()), document.name())
        };
        let mut item = item(document).unwrap_or_else(unreadable);
        match document.folders().take(2).collect::<Vec<_>>()[..] {
            ["completed", ..] => item.aside = Some(Aside::Finished),
            ["tasks", "archive"] => item.aside = Some(Aside::Archived),
            _ => {}
        }
        Ok(List { items: vec![item], ..List::default() })
    }
}

fn item(document: &Document) -> Result<Item, String> {
    let (head, body) = front_matter(&document.text).ok_or("its front matter is not closed")?;
    // Backlog.md lets an assignee begin with `@`, which YAML does not.
    let quoted = head.replace(": @", ": ").replace("- @", "- ").replace("[@", "[").replace(", @", ", ");
    let mut fields = Fields::among(yaml::parse(head).or_else(|_| yaml::parse(&quoted))?, &KEYS)?;
    let (status, done) = (fields.text("status")?.unwrap_or_default(), done_status(document));
    let aside =
        if status.eq_ignore_ascii_case(&done) { Some(Aside::Finished) } else { Aside::of_status(&status) };
    let outline = Outline::of(body);
    let mut criteria = markdown::criteria(&outline.boxes);
    for criterion in criteria.iter_mut().filter(|each| each.starts_with('#')) {
        *criterion = markdown::numbered(&criterion[1..]).map_or(&**criterion, |(_, rest)| rest).to_owned();
    }
    let mark = |span| Mark { span, done: (aside != Some(Aside::Finished)).then(|| yaml::inline(&done)) };
    let mut item = Item {
        marks: value_of(head, "status").map(mark).into_iter().collect(),
        aside,
        after: fields.list("dependencies")?,
        parent: fields.text("parent_task_id")?,
        touches: fields.list("modified_files")?,
        criteria,
        ..Item::new(fields.text("id")?.ok_or("it has no \"id\"")?, &fields.text("title")?.unwrap_or_default())
    };
    item.say("", Some(body.lines().filter(|line| !is_a_marker(line.trim())).collect::<Vec<_>>().join("\n")));
    item.say("See: ", Some([fields.list("references")?, fields.list("documentation")?].concat().join(", ")));
    Ok(item)
}

fn is_a_marker(line: &str) -> bool {
    line.starts_with("<!--") && [":BEGIN -->", ":END -->"].iter().any(|end| line.ends_with(end))
}

/// `Done`, unless the project has no such status; then the last that it lists.
fn done_status(document: &Document) -> String {
    let listed = || {
        let config = files::read_text(&document.path.parent()?.with_file_name("config.yml")).ok()??;
        Fields::among(yaml::parse(&config).ok()?, &["statuses"]).ok()?.list("statuses").ok()
    };
    let listed = listed().unwrap_or_default();
    let finished = listed.iter().find(|status| Aside::of_status(status) == Some(Aside::Finished));
    finished.or(listed.last()).cloned().unwrap_or_else(|| "Done".to_owned())
}

/// Where the value of the top-level `key` stands in `head`.
fn value_of(head: &str, key: &str) -> Option<std::ops::Range<usize>> {
    let mut end = 0;
    head.split_inclusive('\n').find_map(|line| {
        end += line.len();
        let value = line.split_once(':').filter(|(name, _)| name.eq_ignore_ascii_case(key))?.1.trim_start();
        let start = end - value.len();
        Some(start..start + value.split(" #").next()?.trim_end().len())
    })
}

/// The id with which a task's file name begins, as in `task-12 - Title.md`.
fn id_of(file: &Path) -> Option<&str> {
    file.file_stem()?.to_str()?.split(' ').next().filter(|id| id.contains(|c: char| c.is_ascii_digit()))
}

fn numbers(id: &str) -> Vec<u64> {
    id.rsplit('-').next().unwrap_or(id).split('.').filter_map(|part| part.parse().ok()).collect()
}
