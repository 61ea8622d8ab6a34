//! beads' `.beads/issues.jsonl`: one issue on each line.

use std::path::{Path, PathBuf};

use super::item::{Aside, Item, List};
use super::json::{Json, Node};
use super::{Document, Reader, Selection, Sign, SourceError};

pub struct Beads;

impl Reader for Beads {
    fn files_in(&self, folder: &Path) -> Vec<PathBuf> {
        super::first_of(folder, &["issues.jsonl", ".beads/issues.jsonl"])
    }

    fn recognises(&self, document: &Document) -> Option<Sign> {
        let is_an_issue =
            |line: Json| ["id", "title", "status"].iter().all(|key| line.root().get(key).text().is_some());
        (document.name() == "issues.jsonl" || document.first_line().is_some_and(is_an_issue))
            .then_some(Sign::Content)
    }

    fn read(&self, document: &Document, _: &Selection) -> Result<List, SourceError> {
        let mut ranked = Vec::new();
        for line in Json::lines(&document.text) {
            let (number, json) = line?;
            let issue = json.root();
            // An export may hold other records, which say what they are.
            if issue.get("_type").text().is_none_or(|kind| kind == "issue") {
                ranked.push((issue.get("priority").rank(), item(issue, number)?));
            }
        }
        ranked.sort_by(|(a, _), (b, _)| a.total_cmp(b));
        Ok(List { items: ranked.into_iter().map(|(_, item)| item).collect(), ..List::default() })
    }
}

fn item(issue: Node, line: usize) -> Result<Item, SourceError> {
    let is = |node: Node, word: &str| node.text().is_some_and(|text| text.eq_ignore_ascii_case(word));
    let linked = |kind: &'static str| {
        let links = issue.get("dependencies").items().filter(move |link| is(link.get("type"), kind));
        links.filter_map(|link| link.get("depends_on_id").text())
    };
    let status = issue.get("status").text().and_then(|status| Aside::of_status(&status));
    let criteria = issue.get("acceptance_criteria").texts().join("\n");
    let criteria =
        criteria.lines().map(|line| line.trim().trim_start_matches("- ").trim_start_matches("[ ] "));
    let mut item = Item {
        marks: issue.get("status").mark(status != Some(Aside::Finished), "\"closed\"").into_iter().collect(),
        aside: match status {
            None | Some(Aside::Blocked) if is(issue.get("issue_type"), "epic") => Some(Aside::Group),
            status => status,
        },
        after: linked("blocks").collect(),
        parent: linked("parent-child").next(),
        criteria: criteria.filter(|line| !line.is_empty()).map(str::to_owned).collect(),
        ..Item::new(
            issue.require("id", || format!("line {line}"))?,
            &issue.get("title").text().unwrap_or_default(),
        )
    };
    item.say("", issue.get("description").text());
    item.say("Design: ", issue.get("design").text());
    item.say("Notes: ", issue.get("notes").text());
    Ok(item)
}
