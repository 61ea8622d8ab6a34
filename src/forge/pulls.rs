//! Opening pull requests, and seeing what becomes of them. Nothing here merges or closes one.

use std::path::Path;

use serde::Deserialize;

use super::checks::{self, Check};
use super::remarks::{self, Remark, User};
use super::{Forge, ForgeError, Upstream, json};
use crate::base::name::name;
use crate::base::process::exec::Exec;

const FIELDS: &str = "state,baseRefName,headRefOid,mergeCommit,mergeable,reviews,comments";
const CHECKS: &str = "statusCheckRollup";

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
    /// Its checks were refused, as they are to a fine-grained token.
    #[serde(skip)]
    pub hides_checks: bool,
    reviews: Option<Vec<Remark>>,
    comments: Option<Vec<Remark>>,
}

#[derive(Deserialize)]
struct Object {
    oid: String,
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
        if let Some(opened) = self.open_for_organization(upstream, draft, &head) {
            return opened;
        }
        let create =
            self.pr(upstream, ["create", "--base", draft.base, "--head", &head, "--title", draft.title]);
        let said = match create.arg("--body-file").arg(draft.body).text().map_err(ForgeError::from) {
            Err(error) if error.says("already exists") => error.to_string(),
            other => other?,
        };
        Ok(serde_json::from_value(said.split_whitespace().last().into())?)
    }

    /// `gh pr create` takes no organization's fork as its `head`. `None` if the fork is no such one.
    fn open_for_organization(
        &self,
        upstream: &Upstream,
        draft: &Draft,
        head: &str,
    ) -> Option<Result<Address, ForgeError>> {
        let (owner, (opened, pushed)) = (&upstream.fork.as_ref()?.owner, upstream.repositories(&self.dir)?);
        let api = |path: &str| {
            let host = opened.rsplitn(3, '/').nth(2);
            self.gh(["api", path]).args(host.into_iter().flat_map(|host| ["--hostname", host]))
        };
        json::<serde_json::Value>(api(&format!("users/{owner}")))
            .ok()
            .filter(|user| user["type"] == "Organization")?;
        let short = |name: &str| {
            name.rsplitn(3, '/').take(2).collect::<Vec<_>>().into_iter().rev().collect::<Vec<_>>().join("/")
        };
        let fields =
            [("title", draft.title), ("base", draft.base), ("head", head), ("head_repo", &short(&pushed))];
        let create = api(&format!("repos/{}/pulls", short(&opened)))
            .args(fields.iter().flat_map(|(name, value)| ["-f".to_owned(), format!("{name}={value}")]))
            .args(["-F", &format!("body=@{}", draft.body.display())]);
        Some(match json::<serde_json::Value>(create) {
            Ok(pull) => Address::deserialize(&pull["html_url"]).map_err(ForgeError::from),
            Err(error) => self
                .pull_for(upstream, draft.branch)
                .ok()
                .flatten()
                .filter(|_| error.says("HTTP 422"))
                .ok_or(error),
        })
    }

    /// One request to GitHub, unless it has over a hundred checks, reviews or comments.
    pub fn pull(&self, address: &Address) -> Result<Pull, ForgeError> {
        let view = |fields: &str| json::<Pull>(self.gh(["pr", "view", address.as_str(), "--json", fields]));
        match view(&format!("{FIELDS},{CHECKS}")) {
            Err(error) if error.says(CHECKS) || error.says("not accessible") => {
                Ok(Pull { hides_checks: true, ..view(FIELDS)? })
            }
            whole => whole,
        }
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

    pub(super) fn api(&self, address: &Address, path: &str) -> Exec {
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
    pub(super) fn repository(&self) -> &str {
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

    /// The latest run of each check on its latest commit.
    pub fn checks(&self) -> Vec<&Check> {
        checks::latest(self.status_check_rollup.as_deref().unwrap_or_default())
    }

    /// The reviews and comments that still ask for something.
    pub fn remarks(&self) -> impl Iterator<Item = &Remark> {
        remarks::standing(
            self.reviews.as_deref().unwrap_or_default(),
            self.comments.as_deref().unwrap_or_default(),
        )
    }
}
