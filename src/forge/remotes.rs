//! Where a branch is pushed, and against what its pull request is opened.

use serde::{Deserialize, Serialize};

use crate::git::{Checkout, GitError};

/// What `gh repo fork` and GitHub's own guides call the original, and the fork.
const ORIGINAL: &str = "upstream";
const OWN: &str = "origin";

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
    /// The original, as `gh --repo` takes it.
    pub of: String,
}

impl Upstream {
    /// That of the local `branch`. A fork is known by git's settings for pushing, or by the usual names of remotes.
    pub fn of(checkout: &Checkout, branch: &str) -> Result<Self, GitError> {
        let (followed, name) = checkout.upstream(branch)?;
        let url = |remote: &str| checkout.setting(&format!("remote.{remote}.url"));
        let remote = if followed == OWN && url(ORIGINAL)?.is_some() { ORIGINAL.to_owned() } else { followed };
        let chosen = checkout
            .setting(&format!("branch.{branch}.pushRemote"))?
            .or(checkout.setting("remote.pushDefault")?);
        let pushed =
            chosen.unwrap_or_else(|| if remote == ORIGINAL { OWN.to_owned() } else { remote.clone() });
        let (theirs, ours) =
            (url(&remote)?.and_then(|url| repository(&url)), url(&pushed)?.and_then(|url| repository(&url)));
        let fork = theirs.zip(ours).filter(|(theirs, ours)| theirs != ours).and_then(|(of, ours)| {
            Some(Fork { owner: ours.rsplit('/').nth(1)?.to_owned(), remote: pushed, of })
        });
        Ok(Self { remote, branch: name, fork })
    }

    /// The remote to which branches are pushed.
    pub fn push_remote(&self) -> &str {
        self.fork.as_ref().map_or(&self.remote, |fork| &fork.remote)
    }
}

/// `[HOST/]OWNER/NAME`. The host is left to `gh` where it is GitHub's own, or an alias of ssh's.
fn repository(url: &str) -> Option<String> {
    let address =
        url.split_once("://").map_or(url, |(_, rest)| rest).trim_end_matches('/').trim_end_matches(".git");
    let mut parts = address.rsplit(['/', ':']);
    let (name, owner) = (parts.next()?, parts.next()?);
    let host = address.split('/').next()?.rsplit('@').next()?.split(':').next()?;
    let is_elsewhere =
        host.trim_matches('.').contains('.') && !host.trim_start_matches("ssh.").starts_with("github.com");
    Some(if is_elsewhere { format!("{host}/{owner}/{name}") } else { format!("{owner}/{name}") })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_remote_names_its_repository_and_never_its_password() {
        for (url, named) in [
            ("https://me:secret@github.com/me/shop.git", "me/shop"),
            ("git@github.com-work:me/shop", "me/shop"),
            ("work:me/shop.git", "me/shop"),
            ("ssh://git@code.example.org:2222/me/shop.git/", "code.example.org/me/shop"),
        ] {
            assert_eq!(super::repository(url).as_deref(), Some(named));
        }
    }
}
