//! ralph's `prd.json`: user stories, done one at a time by priority unless they say what they depend on.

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
        document.json()?.root().get(STORIES).is_list().then_some(Sign::Content)
    }

    fn read(&self, document: &Document, _: &Selection) -> Result<List, SourceError> {
        let json = Json::parse(&document.text)?;
        let root = json.root();
        if !root.get(STORIES).is_list() {
            return Err(SourceError::Missing { place: "it".into(), key: STORIES });
        }
        let mut stories: Vec<_> = root.get(STORIES).items().zip(1..).collect();
        stories.sort_by(|(a, _), (b, _)| a.get("priority").rank().total_cmp(&b.get("priority").rank()));
        let items = stories.iter().map(|(story, number)| item(*story, *number));
        let mut items = items.collect::<Result<Vec<_>, _>>()?;
        if !stories
            .iter()
            .any(|(story, _)| story.get("dependsOn").items().count() > 0 || story.get("dependsOn").is_list())
        {
            super::give_unique_ids(&mut items);
            item::in_order(&mut items, |_| false);
        }
        let name = root.get("project").text().or(root.get("name").text());
        let title = name.into_iter().chain(root.get("description").text()).collect::<Vec<_>>().join(": ");
        Ok(List { title: (!title.is_empty()).then_some(title), items, ..List::default() })
    }
}

fn item(story: Node, number: usize) -> Result<Item, SourceError> {
    let (place, passes) = (|| format!("story number {number}"), story.get("passes"));
    let is_done = passes.text().map_or(Some(false), |word| yes_or_no(&word));
    let is_done = is_done.ok_or_else(|| SourceError::NoFlag { place: place(), key: "passes" })?;
    let mut item = Item {
        aside: is_done.then_some(Aside::Finished),
        after: story.get("dependsOn").texts(),
        criteria: story.get("acceptanceCriteria").texts(),
        marks: passes.mark(!is_done, "true").into_iter().collect(),
        ..Item::new(story.require("id", place)?, &story.get("title").text().unwrap_or_default())
    };
    item.say("", story.get("description").text());
    item.say("Notes: ", story.get("notes").text());
    Ok(item)
}
