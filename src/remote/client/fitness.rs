//! Checking hosts before anything is spent on them.

use crate::base::host::{Host, HostError, Reach};
use crate::git::{Checkout, GitError, LeftBehind};
use crate::mux::Mux;
use crate::remote::protocol::{Address, Examination};
use crate::ship::run_spec::RunSpec;
use crate::team::Role;

/// What a host is to be fit for.
pub struct Demands<'d> {
    pub repository: Option<&'d Checkout>,
    pub mux: Mux,
    pub confines_checks: bool,
    /// What would be run on a host.
    pub specs: &'d dyn Fn(&Host) -> Vec<(Role, RunSpec)>,
}

/// What was found of one host.
pub struct Checked {
    pub host: Host,
    pub found: super::calls::Examined,
    /// What the project needs that cannot be carried there.
    left_behind: Vec<LeftBehind>,
}

/// Checks each of `all`. The first copy stands for a host with a `count`.
pub fn check(all: &[Host], demands: &Demands) -> Result<Vec<Checked>, GitError> {
    let question = |host: &Host| {
        let first = host.copies().next().unwrap_or_else(|| host.clone());
        let address = demands.repository.map(|repository| Address::of(&first, repository)).transpose()?;
        Ok((
            host.clone(),
            Examination {
                address,
                mux: demands.mux,
                specs: (demands.specs)(host),
                confines_checks: demands.confines_checks,
            },
        ))
    };
    let found = super::calls::examine(all.iter().map(question).collect::<Result<_, GitError>>()?);
    let left_behind = demands.repository.map(Checkout::left_behind).unwrap_or_default();
    Ok(found
        .into_iter()
        .map(|(host, found)| Checked { host, found, left_behind: left_behind.clone() })
        .collect())
}

impl Checked {
    /// Whether its command is still waiting, as for a place in a queue.
    pub fn is_queued(&self) -> bool {
        matches!((&self.host.reach, &self.found), (Reach::Via(_), Err(HostError::Silent { .. })))
    }

    /// What would keep ships from working there.
    pub fn obstacles(&self) -> Vec<String> {
        self.left_behind.iter().map(ToString::to_string).chain(self.own_obstacles()).collect()
    }

    fn own_obstacles(&self) -> Vec<String> {
        match &self.found {
            Ok((_, findings)) => findings.obstacles.clone(),
            Err(_) if self.is_queued() => Vec::new(),
            Err(error @ (HostError::NotInstalled { .. } | HostError::Version { .. })) => {
                let path = if self.host.destination().is_none() {
                    ", with ~/.local/bin on the PATH that its `via` gives"
                } else {
                    ""
                };
                vec![format!("it {error}. To fix that: fleet hosts install {}{path}", self.host.name)]
            }
            Err(error) => vec![format!("it {error}")],
        }
    }

    /// What a person should only know of.
    pub fn remarks(&self) -> Vec<String> {
        match &self.found {
            Ok((_, findings)) => findings.remarks.clone(),
            Err(error) => self
                .is_queued()
                .then(|| format!("it {error}, and may be waiting in a queue"))
                .into_iter()
                .collect::<Vec<_>>(),
        }
    }
}
