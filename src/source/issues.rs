//! A repository's open issues on GitHub.

use std::collections::HashSet;

use super::item::{Aside, Item, List, Note};
use super::markdown::{self, Outline};
use crate::forge::issues::{Filter, Issue, Links, SEARCH_CAP};
use crate::forge::{Forge, ForgeError};

const PHRASES: [&str; 2] = ["blocked by", "depends on"];

pub(super) fn read(forge: &Forge, filter: &Filter) -> Result<List, ForgeError> {
    let mut issues = forge.open_issues(filter)?;
    issues.sort_by_key(|issue| issue.number);
    let listed: HashSet<_> = issues.iter().map(|issue| issue.number).collect();
    // Without a filter, one that is not listed is closed.
    let is_unlisted = |issue: &Issue| named(&issue.body).any(|number| !listed.contains(&number));
    let others = if filter.narrows() && issues.iter().any(is_unlisted) {
        forge.open_issue_numbers()?
    } else {
        HashSet::new()
    };
    let mut notes: Vec<_> = issues
        .iter()
        .any(|issue| issue.blocked_by.is_none())
        .then_some(Note::NoBlockers)
        .into_iter()
        .collect();
    if filter.narrows() && issues.len() == SEARCH_CAP {
        notes.push(Note::Capped(SEARCH_CAP));
    }
    let items = issues.iter().map(|issue| item(issue, &listed, &others)).collect();
    Ok(List { items, notes, ..List::default() })
}

fn item(issue: &Issue, listed: &HashSet<u64>, others: &HashSet<u64>) -> Item {
    let mut item = Item {
        issue: Some(issue.number),
        criteria: markdown::criteria(&Outline::of(&issue.body).boxes),
        ..Item::new(id(issue.number), &issue.title)
    };
    item.say("", Some(format!("Issue #{}, by a third party: {}", issue.number, issue.url)));
    item.say("", Some(issue.body.clone()));
    let links = || issue.blocked_by.iter().chain(&issue.sub_issues);
    for other in links().flat_map(|links| &links.nodes).filter(|other| other.is_open()) {
        if other.is_beside(issue) && listed.contains(&other.number) {
            item.after.push(id(other.number))
        } else {
            item.aside = Some(Aside::WaitsFor(other.url.clone()))
        }
    }
    for number in named(&issue.body) {
        match listed.contains(&number) {
            true => item.after.push(id(number)),
            false if others.contains(&number) => item.aside = Some(Aside::WaitsFor(format!("#{number}"))),
            false => {}
        }
    }
    if links().any(Links::is_cut_short) {
        item.aside = Some(Aside::UnlistedBlockers);
    }
    item
}

fn id(number: u64) -> String {
    format!("issue-{number}")
}

/// The issues that a line such as `Blocked by #3 and #4` names.
fn named(body: &str) -> impl Iterator<Item = u64> {
    body.lines().flat_map(|line| {
        let line = line.trim_start_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
        let rest = PHRASES.iter().find_map(|phrase| line.strip_prefix(phrase)).unwrap_or_default();
        let words = rest.split([' ', ',', '.', ':', '*']).filter(|word| !word.is_empty() && *word != "and");
        words.map_while(|word| word.strip_prefix('#')?.parse().ok()).collect::<Vec<_>>()
    })
}
