//! What people have said of a pull request: its reviews, its comments, and the comments on its lines.

use std::collections::HashSet;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::pulls::Address;
use super::{Forge, ForgeError, json};

/// Only GraphQL tells which threads are resolved.
const THREADS: &str = "query ReviewThreads($owner: String!, $name: String!, $number: Int!, $endCursor: String) {
    repository(owner: $owner, name: $name) { pullRequest(number: $number) { reviewThreads(first: 100, after: $endCursor) {
        pageInfo { hasNextPage endCursor } nodes { isResolved comments(first: 1) { nodes { databaseId } } } } } } }";

/// A review, a comment, or a comment on a line. The last comes from the REST API, which names things its own way.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Remark {
    id: Value,
    #[serde(alias = "user")]
    author: Option<User>,
    #[serde(rename = "authorAssociation", alias = "author_association")]
    association: String,
    state: Option<String>,
    #[serde(rename = "isMinimized")]
    is_hidden: bool,
    pub body: String,
    pub path: Option<String>,
    line: Option<u64>,
    /// Where it was put, which is all that is known once that line has changed.
    original_line: Option<u64>,
    pub diff_hunk: Option<String>,
    pull_request_review_id: Option<u64>,
    in_reply_to_id: Option<u64>,
    /// The comments of its thread that come before it.
    #[serde(skip)]
    pub answers: Vec<Remark>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct User {
    pub login: String,
}

/// Those of `reviews` and `comments` that still ask for something: a review is settled by its author's later approval.
pub(super) fn standing<'r>(
    reviews: &'r [Remark],
    comments: &'r [Remark],
) -> impl Iterator<Item = &'r Remark> {
    let is_open = |(place, review): &(usize, &Remark)| {
        let approves =
            |later: &Remark| later.author() == review.author() && later.state.as_deref() == Some("APPROVED");
        matches!(review.state.as_deref(), Some("COMMENTED" | "CHANGES_REQUESTED"))
            && !reviews[*place..].iter().any(approves)
    };
    reviews
        .iter()
        .enumerate()
        .filter(is_open)
        .map(|(_, review)| review)
        .chain(comments)
        .filter(|each| !each.is_hidden)
}

impl Forge {
    /// The comments on lines that came with `reviews`, less those of threads that are resolved.
    pub fn line_comments(&self, address: &Address, reviews: &[&Remark]) -> Result<Vec<Remark>, ForgeError> {
        let pull = format!("pulls/{}", address.number());
        let all: Vec<Remark> = self.pages(address, &format!("{pull}/comments"))?;
        if all.is_empty() {
            return Ok(all);
        }
        let is_meant = |review: &Value| reviews.iter().any(|meant| meant.id == review["node_id"]);
        let has_reviews = all.iter().any(|each| each.pull_request_review_id.is_some());
        let numbered: Vec<Value> =
            if has_reviews { self.pages(address, &format!("{pull}/reviews"))? } else { Vec::new() };
        let meant: Vec<_> =
            numbered.iter().filter(|review| is_meant(review)).map(|review| review["id"].as_u64()).collect();
        let resolved = self.resolved_threads(address).unwrap_or_default();
        let thread = |comment: &Remark| comment.in_reply_to_id.or(comment.id.as_u64());
        let mut wanted = Vec::new();
        for (place, comment) in all.iter().enumerate() {
            let is_of_review =
                comment.pull_request_review_id.is_none() || meant.contains(&comment.pull_request_review_id);
            if is_of_review && thread(comment).is_none_or(|first| !resolved.contains(&first)) {
                let answers = all[..place]
                    .iter()
                    .filter(|earlier| thread(earlier) == thread(comment))
                    .cloned()
                    .collect();
                wanted.push(Remark { answers, ..comment.clone() });
            }
        }
        Ok(wanted)
    }

    /// Whether the author of `remark` may push to the repository of `address`. GitHub tells that only to
    /// those who may push themselves. Others must go by the author's standing in the project.
    pub fn may_write(&self, address: &Address, remark: &Remark) -> Result<bool, ForgeError> {
        if !remark.author().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
            || remark.author().is_empty()
        {
            return Ok(false);
        }
        match json::<Value>(self.api(address, &format!("collaborators/{}/permission", remark.author()))) {
            Ok(answer) => Ok(matches!(answer["permission"].as_str(), Some("admin" | "maintain" | "write"))),
            Err(error) if error.says("HTTP 403") || error.says("HTTP 404") => {
                Ok(["OWNER", "MEMBER", "COLLABORATOR"].contains(&&*remark.association))
            }
            Err(error) => Err(error),
        }
    }

    /// The first comment of each.
    fn resolved_threads(&self, address: &Address) -> Option<HashSet<u64>> {
        let [host, owner, name] = address.repository().split('/').collect::<Vec<_>>().try_into().ok()?;
        let ask =
            self.gh(["api", "graphql", "--paginate", "--hostname", host, "-f", &format!("query={THREADS}")]);
        let ask = ask.args(["-f", &format!("owner={owner}"), "-f", &format!("name={name}")]);
        let pages = ask.args(["-F", &format!("number={}", address.number())]).bytes().ok()?;
        let mut resolved = HashSet::new();
        for page in serde_json::Deserializer::from_slice(&pages).into_iter::<Value>().flatten() {
            let threads = page["data"]["repository"]["pullRequest"]["reviewThreads"]["nodes"].as_array()?;
            let settled = threads.iter().filter(|thread| thread["isResolved"] == true);
            resolved
                .extend(settled.filter_map(|thread| thread["comments"]["nodes"][0]["databaseId"].as_u64()));
        }
        Some(resolved)
    }

    fn pages<T: DeserializeOwned>(&self, address: &Address, path: &str) -> Result<Vec<T>, ForgeError> {
        let pages = self.api(address, path).arg("--paginate").bytes()?;
        let pages = serde_json::Deserializer::from_slice(&pages).into_iter::<Vec<T>>();
        Ok(pages.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    }
}

impl Remark {
    /// Which no other has.
    pub fn id(&self) -> String {
        self.id.as_str().map_or_else(|| self.id.to_string(), str::to_owned)
    }

    /// Empty for an account that is gone.
    pub fn author(&self) -> &str {
        self.author.as_ref().map_or("", |user| &user.login)
    }

    /// Whether comments on lines may have come with it.
    pub fn is_review(&self) -> bool {
        self.state.is_some()
    }

    /// Such as `src/cart.py:12`, for a comment on a line or a file.
    pub fn place(&self) -> Option<String> {
        let line = match (self.line, self.original_line) {
            (Some(line), _) => format!(":{line}"),
            (None, Some(line)) => format!(":{line} of an earlier commit"),
            (None, None) => String::new(),
        };
        Some(format!("{}{line}", self.path.as_ref()?))
    }
}
