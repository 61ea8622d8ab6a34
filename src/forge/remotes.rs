//! Where a branch is pushed, and against what its pull request is opened.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::process::exec::Exec;
use crate::git::{Checkout, GitError};

/// What `gh repo fork` and GitHub's own guides call the original, and the fork.
const ORIGINAL: &str = "upstream";
const OWN: &str = "origin";

const GITHUB: &str = "github.com";

/// The branch against which pull requests are opened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Upstream {
    pub remote: String,
    pub branch: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fork: Option<Fork>,
}

/// The person's own copy, to which branches go instead.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fork {
    pub remote: String,
    pub owner: String,
}

impl Upstream {
    /// The upstream of the local `branch`. A fork is known by git's settings for pushing, or by the usual names of remotes.
    pub fn of(checkout: &Checkout, branch: &str) -> Result<Self, GitError> {
        let (followed, name) = checkout.upstream(branch)?;
        let url = |remote: &str| checkout.setting(&format!("remote.{remote}.url"));
        let remote = if followed == OWN && url(ORIGINAL)?.is_some() { ORIGINAL.to_owned() } else { followed };
        let chosen = checkout
            .setting(&format!("branch.{branch}.pushRemote"))?
            .or(checkout.setting("remote.pushDefault")?);
        let pushed =
            chosen.unwrap_or_else(|| if remote == ORIGINAL { OWN.to_owned() } else { remote.clone() });
        let theirs = repository_of(checkout, &remote, false);
        let ours = repository_of(checkout, &pushed, true);
        let fork = theirs
            .zip(ours)
            .filter(|(theirs, ours)| theirs != ours)
            .and_then(|(_, ours)| Some(Fork { owner: ours.rsplit('/').nth(1)?.to_owned(), remote: pushed }));
        Ok(Self { remote, branch: name, fork })
    }

    /// The repository in which pull requests are opened and the one to which branches are pushed, as `gh --repo` takes
    /// them. `dir` is a checkout that has the remotes.
    pub fn repositories(&self, dir: &Path) -> Option<(String, String)> {
        let checkout = Checkout::open_repository(dir)?;
        repository_of(&checkout, &self.remote, false).zip(repository_of(&checkout, self.push_remote(), true))
    }

    /// Such as `pushes to origin (github.com/me/shop), and opens against main of upstream (github.com/acme/shop)`.
    pub fn route(&self, dir: &Path) -> String {
        let (opened, pushed) = self
            .repositories(dir)
            .map(|both| <[_; 2]>::from(both).map(|name| format!(" ({name})")))
            .unwrap_or_default()
            .into();
        format!(
            "pushes to {}{pushed}, and opens against {} of {}{opened}",
            self.push_remote(),
            self.branch,
            self.remote
        )
    }

    /// The remote to which branches are pushed.
    pub fn push_remote(&self) -> &str {
        self.fork.as_ref().map_or(&self.remote, |fork| &fork.remote)
    }
}

fn repository_of(checkout: &Checkout, remote: &str, is_pushing: bool) -> Option<String> {
    let setting = |key: &str| checkout.setting(&format!("remote.{remote}.{key}")).ok()?;
    repository(&is_pushing.then(|| setting("pushurl")).flatten().or_else(|| setting("url"))?, real_host)
}

/// The host that ssh's settings give for `alias`. This makes no connection.
fn real_host(alias: &str) -> Option<String> {
    let settings = Exec::new("ssh").args(["-G", "--", alias]).within(Duration::from_secs(10)).text().ok()?;
    settings.lines().find_map(|line| line.strip_prefix("hostname ")).map(str::to_owned)
}

/// `HOST/OWNER/NAME`. The host is left to `gh` only where nothing tells it.
fn repository(url: &str, real_host: impl Fn(&str) -> Option<String>) -> Option<String> {
    let address =
        url.split_once("://").map_or(url, |(_, rest)| rest).trim_end_matches('/').trim_end_matches(".git");
    let mut parts = address.rsplit(['/', ':']);
    let (name, owner) = (parts.next()?, parts.next()?);
    let host = address.split('/').next()?.rsplit('@').next()?.split(':').next()?;
    let is_github = |host: &str| {
        let rest = host.trim_start_matches("ssh.").trim_start_matches("www.").strip_prefix(GITHUB);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['-', '_']))
    };
    // A name with a dot may lead through a jump host or to an address, neither of which serves the API.
    let is_alias = !url.starts_with("http")
        && !host.is_empty()
        && (!host.contains('.') || (is_github(host) && host != GITHUB));
    let host = is_alias.then(|| real_host(host)).flatten().unwrap_or_else(|| host.to_owned()).to_lowercase();
    Some(match host.trim_matches('.') {
        host if is_github(host) => format!("{GITHUB}/{owner}/{name}"),
        host if host.contains('.') => format!("{host}/{owner}/{name}"),
        _ => format!("{owner}/{name}"),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_remote_names_its_repository_and_never_its_password() {
        for (url, named) in [
            ("https://me:secret@github.com/me/shop.git", "github.com/me/shop"),
            ("git@github.com-work:me/shop", "github.com/me/shop"),
            ("git@github.company.example:me/shop", "github.company.example/me/shop"),
            ("https://github.com.example.org/me/shop", "github.com.example.org/me/shop"),
            ("office:me/shop.git", "code.example.org/me/shop"),
            ("work:me/shop.git", "me/shop"),
            ("ssh://git@code.example.org:2222/me/shop.git/", "code.example.org/me/shop"),
        ] {
            let real_host = |alias: &str| (alias == "office").then(|| "code.example.org".to_owned());
            assert_eq!(super::repository(url, real_host).as_deref(), Some(named));
        }
    }
}
