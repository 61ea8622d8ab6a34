//! Opening pull requests, and seeing what becomes of them. Nothing here merges or closes one.

use std::path::Path;

use serde::Deserialize;

use super::{Forge, ForgeError, Upstream, json};
use crate::base::name::name;
use crate::base::process::exec::Exec;
use crate::base::text::tail;

const FIELDS: &str = "state,baseRefName,headRefOid,mergeCommit,mergeable,statusCheckRollup,reviews,comments";
/// A check that was cancelled, or that waits for somebody's leave, says nothing of the code.
const FAILED: [&str; 3] = ["FAILURE", "ERROR", "TIMED_OUT"];
const LOG_LINES: usize = 60;

name!(
    /// Where a pull request is: `https://HOST/OWNER/NAME/pull/NUMBER`.
    Address, "address of a pull request", "it must be a URL that ends in /pull/NUMBER",
    |text| text.starts_with("http") && text.rsplit_once("/pull/").is_some_and(|(_, number)| number.parse::<u64>().is_ok())
);

/// What a new one says.
pub struct Draft<'a> {
    pub branch: &'a str,
    pub base: &'a str,
    pub title: &'a str,
    pub body: &'a Path,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum State {
    Open,
    Merged,
    Closed,
}

/// One as it stands.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pull {
    pub state: State,
    pub base_ref_name: String,
    pub head_ref_oid: String,
    merge_commit: Option<Object>,
    mergeable: Option<String>,
    status_check_rollup: Option<Vec<Check>>,
    reviews: Option<Vec<Remark>>,
    comments: Option<Vec<Remark>>,
}

#[derive(Deserialize)]
struct Object {
    oid: String,
}

/// A check run, or a status as older services report it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Check {
    #[serde(alias = "context")]
    pub name: String,
    #[serde(alias = "state")]
    conclusion: Option<String>,
    #[serde(rename = "detailsUrl", alias = "targetUrl")]
    pub url: Option<String>,
}

/// A review, a comment, or a comment on a line. The last comes from the REST API, which names things its own way.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Remark {
    id: serde_json::Value,
    #[serde(alias = "user")]
    author: Option<User>,
    #[serde(rename = "authorAssociation", alias = "author_association")]
    association: String,
    state: Option<String>,
    pub body: String,
    pub path: Option<String>,
    pub line: Option<u64>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct User {
    login: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    url: Address,
    head_repository_owner: Option<User>,
    #[serde(default)]
    is_cross_repository: bool,
}

impl Forge {
    /// Fails unless the pull requests of `upstream` can be read.
    pub fn reach(&self, upstream: &Upstream) -> Result<(), ForgeError> {
        Ok(self.pr(upstream, ["list", "--limit", "1", "--json", "number"]).run()?)
    }

    /// The latest that was opened for our `branch`, whatever has become of it.
    pub fn pull_for(&self, upstream: &Upstream, branch: &str) -> Result<Option<Address>, ForgeError> {
        let fields = "url,headRepositoryOwner,isCrossRepository";
        let listed: Vec<Listed> =
            json(self.pr(upstream, ["list", "--head", branch, "--state", "all", "--json", fields]))?;
        // Anybody can push a branch of that name to a fork of their own.
        let is_ours = |pull: &Listed| match (&upstream.fork, &pull.head_repository_owner) {
            (Some(fork), Some(owner)) => owner.login.eq_ignore_ascii_case(&fork.owner),
            _ => !pull.is_cross_repository,
        };
        Ok(listed.into_iter().filter(is_ours).map(|pull| pull.url).max_by_key(Address::number))
    }

    /// Returns its address, also if it was open already.
    pub fn open_pull(&self, upstream: &Upstream, draft: &Draft) -> Result<Address, ForgeError> {
        let head = upstream
            .fork
            .as_ref()
            .map_or(draft.branch.to_owned(), |fork| format!("{}:{}", fork.owner, draft.branch));
        let create =
            self.pr(upstream, ["create", "--base", draft.base, "--head", &head, "--title", draft.title]);
        let said = match create.arg("--body-file").arg(draft.body).text().map_err(ForgeError::from) {
            Err(error) if error.says("already exists") => error.to_string(),
            other => other?,
        };
        Ok(serde_json::from_value(said.split_whitespace().last().into())?)
    }

    /// One request to GitHub, unless it has over a hundred checks, reviews or comments.
    pub fn pull(&self, address: &Address) -> Result<Pull, ForgeError> {
        json(self.gh(["pr", "view", address.as_str(), "--json", FIELDS]))
    }

    /// The comments on its lines.
    pub fn line_comments(&self, address: &Address) -> Result<Vec<Remark>, ForgeError> {
        let pages =
            self.api(address, &format!("pulls/{}/comments", address.number())).arg("--paginate").bytes()?;
        let pages = serde_json::Deserializer::from_slice(&pages).into_iter::<Vec<Remark>>();
        Ok(pages.collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// Whether the author of `remark` may push to the repository of `address`. GitHub tells that only to
    /// those who may push themselves. Others must go by the author's standing in the project.
    pub fn may_write(&self, address: &Address, remark: &Remark) -> Result<bool, ForgeError> {
        if !remark.author().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
            || remark.author().is_empty()
        {
            return Ok(false);
        }
        match json::<serde_json::Value>(
            self.api(address, &format!("collaborators/{}/permission", remark.author())),
        ) {
            Ok(answer) => Ok(matches!(answer["permission"].as_str(), Some("admin" | "maintain" | "write"))),
            Err(error) if error.says("HTTP 403") || error.says("HTTP 404") => {
                Ok(["OWNER", "MEMBER", "COLLABORATOR"].contains(&&*remark.association))
            }
            Err(error) => Err(error),
        }
    }

    /// The end of what failed, if `check` ran on GitHub Actions and its log is there yet.
    pub fn failure_log(&self, address: &Address, check: &Check) -> Option<String> {
        let (_, rest) = check.url.as_ref()?.split_once("/actions/runs/")?;
        let run = rest.split('/').next()?.parse::<u64>().ok()?.to_string();
        let log =
            self.gh(["run", "view", &run, "--log-failed", "--repo", address.repository()]).text().ok()?;
        Some(tail(&log, LOG_LINES))
    }

    /// Has it be merged into `base` instead.
    pub fn retarget(&self, address: &Address, base: &str) -> Result<(), ForgeError> {
        match self.gh(["pr", "edit", address.as_str(), "--base", base]).run().map_err(ForgeError::from) {
            // An older `gh` also asks for projects, in a way that GitHub has dropped.
            Err(error) if error.says("projectCards") => {
                let pull = self.api(address, &format!("pulls/{}", address.number()));
                Ok(pull.args(["--method", "PATCH", "--raw-field", &format!("base={base}")]).run()?)
            }
            edited => edited,
        }
    }

    /// Adds to its conversation.
    pub fn comment(&self, address: &Address, body: &str) -> Result<(), ForgeError> {
        Ok(self.gh(["pr", "comment", address.as_str(), "--body-file", "-"]).input(body).run()?)
    }

    /// Left to itself, `gh` would choose among the remotes by their names.
    fn pr<'a>(&self, upstream: &Upstream, args: impl IntoIterator<Item = &'a str>) -> Exec {
        let named = upstream.repositories(&self.dir).map(|(opened, _)| opened);
        self.gh(["pr"]).args(args).args(named.iter().flat_map(|repository| ["--repo", repository]))
    }

    fn api(&self, address: &Address, path: &str) -> Exec {
        let (host, repository) = address.repository().split_once('/').unwrap_or_default();
        self.gh(["api", &format!("repos/{repository}/{path}"), "--hostname", host])
    }
}

impl Address {
    /// Within its repository.
    pub fn number(&self) -> u64 {
        self.0.rsplit('/').next().and_then(|number| number.parse().ok()).unwrap_or_default()
    }

    /// The ref in which the forge keeps its head, also after its branch is deleted.
    pub fn head_ref(&self) -> String {
        format!("refs/pull/{}/head", self.number())
    }

    /// `HOST/OWNER/NAME`.
    fn repository(&self) -> &str {
        let place = self.0.split_once("://").map_or("", |(_, place)| place);
        place.rsplit_once("/pull/").map_or(place, |(repository, _)| repository)
    }
}

impl Pull {
    /// The commit that merging it made.
    pub fn merged_as(&self) -> Option<&str> {
        Some(&self.merge_commit.as_ref()?.oid)
    }

    /// Whether GitHub has found that it cannot be merged.
    pub fn conflicts(&self) -> bool {
        self.mergeable.as_deref() == Some("CONFLICTING")
    }

    /// On its latest commit.
    pub fn failed_checks(&self) -> impl Iterator<Item = &Check> {
        let all = self.status_check_rollup.iter().flatten();
        all.filter(|check| check.conclusion.as_deref().is_some_and(|word| FAILED.contains(&word)))
    }

    /// Its comments, and the reviews that were sent and neither approve nor have been dismissed.
    pub fn remarks(&self) -> impl Iterator<Item = &Remark> {
        let all = self.reviews.iter().chain(&self.comments).flatten();
        all.filter(|remark| matches!(remark.state.as_deref(), None | Some("COMMENTED" | "CHANGES_REQUESTED")))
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
}
