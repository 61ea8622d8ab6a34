//! beads' `.beads/issues.jsonl`: one issue on each line.

use std::path::{Path, PathBuf};

use chrono::{DateTime, NaiveDate, Utc};

use super::item::{Aside, Item, List};
use super::json::{Json, Node};
use super::{Document, Reader, Selection, Sign, SourceError};
use crate::base::text::yes_or_no;

/// The types of issue that only group others, and those that stand for no work.
const GROUPS: [&str; 3] = ["epic", "molecule", "convoy"];
const NO_WORK: [&str; 7] = ["gate", "message", "event", "merge-request", "agent", "role", "rig"];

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
        let (mut ranked, mut gates) = (Vec::new(), Vec::new());
        for line in Json::lines(&document.text) {
            let (number, json) = line?;
            let issue = json.root();
            // An export may hold other records, which say what they are.
            if issue.get("_type").text().is_none_or(|kind| kind == "issue") {
                gates.extend(linked(issue, "waits-for").map(|spawner| (ranked.len(), spawner)));
                ranked.push((issue.get("priority").rank(), item(issue, number)?));
            }
        }
        // Such a link waits for the children of the issue that it names.
        for (own, spawner) in gates {
            let children = ranked.iter().filter(|(_, item)| item.parent.as_ref() == Some(&spawner));
            let ids: Vec<String> = children.map(|(_, item)| item.id.clone()).collect();
            ranked[own].1.after.extend(if ids.is_empty() { vec![spawner] } else { ids });
        }
        ranked.sort_by(|(a, _), (b, _)| a.total_cmp(b));
        Ok(List { items: ranked.into_iter().map(|(_, item)| item).collect(), ..List::default() })
    }
}

/// The ids that `issue` has links of this `kind` to.
fn linked(issue: Node, kind: &'static str) -> impl Iterator<Item = String> {
    let is_of_kind =
        move |link: &Node| link.get("type").text().is_some_and(|own| own.eq_ignore_ascii_case(kind));
    issue.get("dependencies").items().filter(is_of_kind).filter_map(|link| link.get("depends_on_id").text())
}

/// Why `bd ready` would not offer an open `issue`, whatever blocks it in this list.
fn unready(issue: Node) -> Option<Aside> {
    let kind = issue.get("issue_type").text().unwrap_or_default().to_lowercase();
    let until = issue.get("defer_until").text().and_then(|text| {
        let day = || Some(NaiveDate::parse_from_str(&text, "%F").ok()?.and_hms_opt(0, 0, 0)?.and_utc());
        DateTime::parse_from_rfc3339(&text).ok().map(|time| time.to_utc()).or_else(day)
    });
    let is_set = |key: &str| issue.get(key).text().and_then(|word| yes_or_no(&word)) == Some(true);
    let is_pinned = is_set("pinned") || issue.get("status").text().as_deref() == Some("pinned");
    (until.filter(|until| *until > Utc::now()).map(|_| Aside::Deferred))
        .or(GROUPS.contains(&&*kind).then_some(Aside::Group))
        .or(NO_WORK.contains(&&*kind).then_some(Aside::NoWork(kind)))
        .or(is_set("is_template").then(|| Aside::NoWork("template".into())))
        .or(is_pinned.then(|| Aside::NoWork("pinned note".into())))
        .or(linked(issue, "conditional-blocks").next().map(Aside::Conditional))
        .or(linked(issue, "blocks").find(|id| id.starts_with("external:")).map(Aside::WaitsFor))
}

fn item(issue: Node, line: usize) -> Result<Item, SourceError> {
    let status = issue.get("status").text().and_then(|status| Aside::of_status(&status));
    let criteria = issue.get("acceptance_criteria").texts().join("\n");
    let criteria =
        criteria.lines().map(|line| line.trim().trim_start_matches("- ").trim_start_matches("[ ] "));
    let mut item = Item {
        marks: issue.get("status").mark(status != Some(Aside::Finished), "\"closed\"").into_iter().collect(),
        aside: match status {
            None | Some(Aside::Blocked) => unready(issue).or(status),
            status => status,
        },
        after: linked(issue, "blocks").collect(),
        parent: linked(issue, "parent-child").next(),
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
