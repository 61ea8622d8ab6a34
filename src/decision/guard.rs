//! Which decisions a shell command needs: its deeds, weighed against the repositories that it is in.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::deeds::{self, Deed};
use super::{Privilege, Scope};
use crate::base::shell::Script;
use crate::git::Checkout;
use crate::hub::settings::Settings;
use crate::unit::variables;

/// Whether `branch` is the default one, or one that the settings protect like it.
pub fn is_protected(branch: &str, checkout: Option<&Checkout>, settings: &Settings) -> bool {
    let listed =
        |glob: &String| glob == branch || glob::Pattern::new(glob).is_ok_and(|glob| glob.matches(branch));
    ["main", "master"].contains(&branch)
        || settings.protected.iter().any(listed)
        || checkout.and_then(Checkout::default_branch).as_deref() == Some(branch)
}

/// Where a script is to be run.
pub struct Ground<'g> {
    pub cwd: &'g Path,
    pub home: Option<&'g Path>,
    pub settings: &'g Settings,
    /// Whether a run lands on this branch of this repository, which protects it meanwhile.
    pub is_a_target: &'g dyn Fn(&Path, &str) -> bool,
}

/// Where `path` leads for a shell in `cwd`; `None` if only that shell could tell.
pub fn locate(path: &Path, cwd: &Path, home: Option<&Path>) -> Option<PathBuf> {
    let mut full = cwd.to_owned();
    for part in path {
        match part.to_string_lossy().as_ref() {
            "~" | "$HOME" | "${HOME}" => full.push(home?),
            "$PWD" | "${PWD}" => {}
            computed if computed.contains(['$', '`']) => return None,
            _ => full.push(part),
        }
    }
    Some(full)
}

/// What must be covered for `script` to be run.
pub fn scopes(script: &Script, ground: &Ground) -> Vec<Scope> {
    let identity: Vec<&str> = variables::identity().chain(variables::ROOTS).collect();
    // For each checkout, the branch that the script has left it on, and the one before.
    let mut switched: HashMap<Option<PathBuf>, [Option<String>; 2]> = HashMap::new();
    let mut scopes = Vec::new();
    for (dir, deed) in deeds::of(script, &identity, &ground.settings.guard_patterns) {
        // A directory that cannot be found is taken to be in the same repository.
        let found = locate(&dir, ground.cwd, ground.home).and_then(|dir| dir.canonicalize().ok());
        let dir = found.unwrap_or_else(|| ground.cwd.to_owned());
        let checkout = Checkout::find(&dir);
        let root = checkout.as_ref().map(|checkout| checkout.root.clone());
        let unswitched = || [checkout.as_ref().and_then(|checkout| checkout.branch().ok()?), None];
        let [current, previous] = switched.get(&root).cloned().unwrap_or_else(unswitched);
        if let Deed::Switch { name, sure } = deed {
            let is_branch = || {
                checkout.as_ref().is_some_and(|checkout| matches!(checkout.branch_tip(&name), Ok(Some(_))))
            };
            if name == "-" {
                switched.insert(root, [previous.or(current.clone()), current]);
            } else if sure || is_branch() || !(name.contains('*') || dir.join(&name).exists()) {
                switched.insert(root, [Some(name), current]);
            }
        } else if let Some(mut scope) = weigh(deed, current, checkout.as_ref(), ground) {
            scope.repository = checkout.map(|checkout| checkout.repository().to_owned());
            if !scopes.contains(&scope) {
                scopes.push(scope);
            }
        }
    }
    scopes
}

fn weigh(deed: Deed, current: Option<String>, checkout: Option<&Checkout>, ground: &Ground) -> Option<Scope> {
    let protected = |branch: &String| {
        is_protected(branch, checkout, ground.settings)
            || checkout.is_some_and(|checkout| (ground.is_a_target)(checkout.repository(), branch))
    };
    let commit = |name: &str| Some(checkout?.resolve(name).ok()??.to_string());
    let at = |action, target: String, from: Option<String>| Scope {
        revision: from.and_then(|from| commit(&from)),
        ..Scope::new(action, target)
    };
    match deed {
        Deed::Always(action, target) => {
            Some(at(action, target, (action == Privilege::Publish).then(|| "HEAD".into())))
        }
        Deed::Update { branch: Some(tag), from }
            if tag.starts_with("refs/tags/") || commit(&format!("refs/tags/{tag}")).is_some() =>
        {
            Some(at(Privilege::Publish, tag, from))
        }
        Deed::Update { branch, from } => {
            Some(at(Privilege::Merge, branch.or(current).filter(protected)?, from))
        }
        Deed::Overwrite { branch, from, remote } => {
            let branch = branch.or(current).unwrap_or_else(|| "HEAD".to_owned());
            (remote || protected(&branch)).then(|| at(Privilege::Rewrite, branch, from))
        }
        Deed::Delete(branch) => {
            let merged = || {
                let (checkout, tip) = (checkout?, checkout?.branch_tip(&branch).ok()?);
                let kept = checkout.branch_tip(&checkout.default_branch()?).ok()??;
                Some(tip.is_none_or(|tip| checkout.is_ancestor(&tip, &kept)))
            };
            (protected(&branch) || merged() != Some(true))
                .then(|| at(Privilege::Rewrite, branch.clone(), Some(branch)))
        }
        Deed::Pull { remote, branch } => {
            let into = current.filter(|current| *current != branch).filter(protected)?;
            Some(at(Privilege::Merge, into, Some(format!("{remote}/{branch}"))))
        }
        Deed::Switch { .. } => None,
    }
}
