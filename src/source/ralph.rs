//! ralph's `prd.json`: user stories, done one at a time by priority unless they say what they depend on.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::item::{self, Aside, Item, List};
use super::json::{Json, Node};
use super::{Document, Reader, Selection, Sign, SourceError};
use crate::base::text::yes_or_no;

const STORIES: &str = "userStories";

pub struct Ralph;

impl Reader for Ralph {
    fn files_in(&self, folder: &Path) -> Vec<PathBuf> {
        super::first_of(folder, &["prd.json"])
    }

    fn recognises(&self, document: &Document) -> Option<Sign> {
        stories(document.json()?.root()).map(|_| Sign::Content)
    }

    fn read(&self, document: &Document, _: &Selection) -> Result<List, SourceError> {
        let json = Json::parse(&document.text)?;
        let root = json.root();
        let stories = stories(root).ok_or(SourceError::Missing { place: "it".into(), key: STORIES })?;
        let mut stories: Vec<_> = stories.items().zip(1..).collect();
        stories.sort_by(|(a, _), (b, _)| a.get("priority").rank().total_cmp(&b.get("priority").rank()));
        let items = stories.iter().map(|(story, number)| item(*story, *number));
        let mut items = items.collect::<Result<Vec<_>, _>>()?;
        let has_graph = stories
            .iter()
            .any(|(story, _)| story.get("dependsOn").items().count() > 0 || story.get("dependsOn").is_list());
        let mut earlier = HashSet::new();
        let is_ordered = items.iter().all(|item| {
            let is_after_them = item.after.iter().all(|id| earlier.contains(id));
            earlier.insert(&item.id);
            is_after_them
        });
        if !has_graph && is_ordered {
            super::give_unique_ids(&mut items);
            item::in_order(&mut items, |_| false);
        }
        let name = root.get("project").text().or(root.get("name").text());
        let title = name.into_iter().chain(root.get("description").text()).collect::<Vec<_>>().join(": ");
        Ok(List { title: (!title.is_empty()).then_some(title), items, ..List::default() })
    }
}

/// The list of stories: under its usual key, or any list whose entries say whether they pass.
fn stories(root: Node) -> Option<Node> {
    let is_one =
        |list: &Node| list.is_list() && list.items().any(|story| story.get("passes").text().is_some());
    let mut lists = [root].into_iter().chain(root.entries().map(|(_, list)| list));
    Some(root.get(STORIES)).filter(|list| list.is_list()).or_else(|| lists.find(is_one))
}

fn item(story: Node, number: usize) -> Result<Item, SourceError> {
    let (place, passes) = (|| format!("story number {number}"), story.get("passes"));
    let is_done = passes.text().map_or(Some(false), |word| yes_or_no(&word));
    let is_done = is_done.ok_or_else(|| SourceError::NoFlag { place: place(), key: "passes" })?;
    let (title, description) = (story.get("title").text(), story.get("description").text());
    let name = title.clone().or(description.clone()).unwrap_or_default();
    let id = story
        .require("id", place)
        .or_else(|error| if name.is_empty() { Err(error) } else { Ok(item::slug(&name)) })?;
    let mut item = Item {
        aside: is_done.then_some(Aside::Finished),
        after: [story.get("dependsOn").texts(), story.get("dependencies").texts()].concat(),
        criteria: [story.get("acceptanceCriteria").texts(), story.get("steps").texts()].concat(),
        marks: passes.mark(!is_done, "true").into_iter().collect(),
        ..Item::new(id, &name)
    };
    item.say("", title.and(description));
    item.say("Notes: ", story.get("notes").text());
    Ok(item)
}
