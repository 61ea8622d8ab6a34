//! Listing open issues.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{Forge, ForgeError, json};
use crate::base::process::exec::Exec;

/// `gh` lists 30 unless it is told, and follows the pages as far as this.
const LIMIT: &str = "100000";
/// With a filter `gh` uses GitHub's search, which stops here.
pub const SEARCH_CAP: usize = 1000;
const FIELDS: &str = "number,title,body,url";

/// Which open issues are wanted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Filter {
    pub labels: Vec<String>,
    pub milestone: Option<String>,
}

/// An issue, or the little that another says of it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Issue {
    pub number: u64,
    pub title: String,
    pub body: String,
    pub url: String,
    state: String,
    /// `None` from a `gh` that is too old to ask.
    pub blocked_by: Option<Links>,
    pub sub_issues: Option<Links>,
}

/// The first page of the issues that one is linked to.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Links {
    pub nodes: Vec<Issue>,
    total_count: usize,
}

impl Forge {
    /// All of them, from every page.
    pub fn open_issues(&self, filter: &Filter) -> Result<Vec<Issue>, ForgeError> {
        match json(self.listing(filter, &format!("{FIELDS},blockedBy,subIssues"))) {
            // An old `gh` ends by listing the fields that it has, and an old server names the one that it lacks.
            Err(error)
                if ["Unknown JSON field", "  updatedAt", "doesn't exist on type"]
                    .iter()
                    .any(|words| error.says(words)) =>
            {
                json(self.listing(filter, FIELDS))
            }
            listed => listed,
        }
    }

    /// Whatever their labels.
    pub fn open_issue_numbers(&self) -> Result<HashSet<u64>, ForgeError> {
        Ok(json::<Vec<Issue>>(self.listing(&Filter::default(), "number"))?
            .iter()
            .map(|issue| issue.number)
            .collect())
    }

    fn listing(&self, filter: &Filter, fields: &str) -> Exec {
        let labels = filter.labels.iter().flat_map(|label| ["--label", label]);
        let milestone = filter.milestone.iter().flat_map(|milestone| ["--milestone", milestone]);
        self.gh(["issue", "list", "--state", "open", "--limit", LIMIT, "--json", fields])
            .args(labels)
            .args(milestone)
    }
}

impl Filter {
    /// Whether it leaves any out.
    pub fn narrows(&self) -> bool {
        *self != Self::default()
    }
}

impl Issue {
    /// For one that another links to.
    pub fn is_open(&self) -> bool {
        self.state.eq_ignore_ascii_case("open")
    }

    /// Whether the two are in one repository.
    pub fn is_beside(&self, other: &Self) -> bool {
        let [ours, theirs] =
            [self, other].map(|issue| issue.url.rsplit_once('/').map(|(repository, _)| repository));
        ours == theirs
    }
}

impl Links {
    /// Whether there are more than these.
    pub fn is_cut_short(&self) -> bool {
        self.total_count > self.nodes.len()
    }
}
