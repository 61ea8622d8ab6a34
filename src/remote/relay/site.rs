//! What a host keeps, and where.
//!
//! ```text
//! <root>/<repository id>/<host>/<name>/             the clone, which outlasts the run
//!                               <name>.worktrees/
//!                               .hubs/<team>/       a hub for each run, until that ends
//! ```

use std::path::{Path, PathBuf};

use crate::base::host::HostError;
use crate::base::name::random;
use crate::base::time::Time;
use crate::dispatch::Local;
use crate::dispatch::machine::Machine;
use crate::dispatch::preflight::{self, Venue};
use crate::git::{self, Checkout, Commit};
use crate::harness::Harness;
use crate::hub::lock::Lock;
use crate::hub::settings::{self, REPOSITORY_FILE};
use crate::hub::{Hub, durable, files};
use crate::mux::Mux;
use crate::remote::protocol::{Address, Examination, Findings, Opening};
use crate::ship::pane::LaunchContext;
use crate::ship::{close, turn};
use crate::team::store::home::{self, Home};
use crate::team::store::{Teams, dispatcher_lock};
use crate::team::{Status, Team, refs};
use crate::unit::{Handle, Roster, Unit};
use crate::workflow::recovery;
use crate::worktree::pool;

/// What a relay knows of the machine that it is on.
#[derive(Clone, Copy)]
pub struct RelayEnv<'a> {
    pub context: LaunchContext<'a>,
    /// The user's home, and the `root` of a host that names none.
    pub home: &'a Path,
    pub root: &'a Path,
    /// Its ships end when it does.
    pub is_transient: bool,
}

/// One run's hub on this machine, and the clone.
pub(super) struct Site<'h> {
    pub machine: RelayEnv<'h>,
    pub opening: Opening,
    pub teams: Teams<'h>,
    pub home: Home,
    pub clone: PathBuf,
    pub local: Local<'h>,
    _alone: Lock,
}

impl RelayEnv<'_> {
    /// Whether ships could work here.
    pub(super) fn examine(
        &self,
        Examination { address, mux, specs, confines_checks }: &Examination,
    ) -> Findings {
        let (mux, clone) = (self.mux_for(*mux), address.as_ref().map(|address| self.clone_of(address)));
        let version = git::git(self.home).arg("--version").text().ok();
        let git = version.map(|said| said.trim_start_matches("git version ").to_owned());
        let mut obstacles: Vec<_> =
            git.is_none().then(|| "git is not installed".to_owned()).into_iter().collect();
        obstacles.extend(
            specs
                .iter()
                .filter_map(|(role, spec)| Some(format!("the {role}: {}", spec.check(mux, true).err()?))),
        );
        let nearest = clone.iter().flat_map(|clone| clone.ancestors()).find(|folder| folder.exists());
        let is_closed = |folder: &&Path| {
            !folder.is_dir() || rustix::fs::access(*folder, rustix::fs::Access::WRITE_OK).is_err()
        };
        obstacles.extend(nearest.filter(is_closed).map(|folder| {
            format!("{} is no folder that can be written; give the host another `root`", folder.display())
        }));
        let specs: Vec<_> = specs.iter().map(|(role, spec)| (*role, spec)).collect();
        let venue = Venue {
            mux,
            repository: clone.as_deref().unwrap_or(self.home),
            environment: self.context.environment,
        };
        let found = preflight::examine(&specs, venue)
            .needs
            .into_iter()
            .chain(confines_checks.then(preflight::of_confined_checks).flatten());
        let (blocking, others): (Vec<_>, Vec<_>) = found.partition(|each| each.blocks());
        obstacles.extend(blocking.iter().map(ToString::to_string));
        let harnesses =
            Harness::agents().filter(|harness| which::which(harness.traits().program).is_ok()).collect();
        Findings { git, harnesses, obstacles, remarks: others.iter().map(ToString::to_string).collect() }
    }

    /// Where the hub for that run is.
    pub(super) fn hub_of(&self, opening: &Opening) -> PathBuf {
        self.folder(&opening.address).join(".hubs").join(opening.team.as_str())
    }

    /// Panes are tmux's, as nobody sits here. A job's server would be shared with other jobs, and end with the first.
    pub(super) fn mux_for(&self, wanted: Mux) -> Mux {
        let has_panes =
            wanted != Mux::Headless && !self.is_transient && Mux::Tmux.require_installed().is_ok();
        if has_panes { Mux::Tmux } else { Mux::Headless }
    }

    fn folder(&self, Address { root, host, repository: (id, _) }: &Address) -> PathBuf {
        let given = root.as_ref().map(|root| self.home.join(root.strip_prefix("~/").unwrap_or(root)));
        files::resolved(given.as_deref().unwrap_or(self.root)).join(id.as_str()).join(host.as_str())
    }

    fn clone_of(&self, address: &Address) -> PathBuf {
        let name = Path::new(&address.repository.1).file_name().filter(|name| *name != ".hubs");
        self.folder(address).join(name.unwrap_or("repository".as_ref()))
    }
}

impl<'h> Site<'h> {
    /// Makes whatever is missing, and ends any earlier relay, which may not have noticed that its link is dead.
    pub fn open(hub: &'h Hub, machine: RelayEnv<'h>, opening: Opening) -> Result<Self, HostError> {
        let (teams, team) = (Teams::of(Roster::of(hub)), &opening.team);
        hub.create()?;
        let alone = dispatcher_lock::evict(teams, team)?
            .ok_or_else(|| HostError::failed("an earlier relay could not be ended"))?;
        dispatcher_lock::arrive(teams, team)?;
        let number = Home::of(hub)?.map_or_else(random, |known| known.hub);
        let home = Home {
            team: team.clone(),
            host: opening.address.host.clone(),
            hub: number,
            standing: opening.standing.clone(),
        };
        home.save(hub)?;
        hub.replace_verbatim(&settings::hub_file(hub), opening.settings.as_bytes())?;
        durable::create_dirs(home::requests(hub).dir())?;
        recovery::open(hub).map_err(HostError::failed)?;
        let clone = Checkout::clone_at(&machine.clone_of(&opening.address), &opening.lineage)?.root;
        let local =
            Local::new(teams.roster, machine.context, machine.mux_for(opening.mux), home::wake_file(hub));
        Ok(Self { local, machine, opening, teams, home, clone, _alone: alone })
    }

    pub fn repository(&self) -> Result<Checkout, HostError> {
        Ok(Checkout::require(&self.clone)?)
    }

    /// The commits that its branches and its own worktree are at.
    pub fn tips(&self) -> Result<Vec<Commit>, HostError> {
        let repository = self.repository()?;
        let branches = repository.refs_under("refs/heads/")?.into_iter().map(|(_, tip)| tip);
        Ok(branches.chain(repository.resolve("HEAD").ok().flatten()).collect())
    }

    /// Gives the clone the target's files, but for its settings: the hub has those, as they are at home.
    pub fn check_out(&self) -> Result<(), HostError> {
        self.repository()?.overwrite_with(&self.opening.lineage.head)?;
        Ok(files::remove(&self.clone.join(REPOSITORY_FILE)).map(drop)?)
    }

    /// The ships that have not been closed.
    pub fn ships(&self) -> Vec<Unit> {
        let roster = self.teams.roster;
        let mut units = roster.hub.ok_or_warn(roster.current()).unwrap_or_default();
        units.retain(|unit| unit.spawned.is_some());
        units
    }

    /// Closes the ships that the dispatcher has had to give up on closing.
    pub fn close_finished(&self, team: &Team) {
        let is_through = |unit: &Unit| {
            team.assignment_of(&unit.id)
                .is_some_and(|(task, assignment)| team.is_through_with(task, assignment))
        };
        for unit in self.ships().iter().filter(|unit| is_through(unit)) {
            self.close(unit);
        }
    }

    /// For a ship whose task has gone on elsewhere, so that a later turn here does not build on what it left.
    pub fn set_branch_aside(&self, ship: &Handle) -> Result<(), HostError> {
        let (repository, branch) = (self.repository()?, refs::ship_branch(ship));
        if let Some(tip) = repository.branch_tip(&branch)? {
            repository.pin(&format!("{}{}", close::recovery_refs(ship), Time::now().millis()), &tip)?;
            repository.delete_branch(&branch, &tip)?;
        }
        Ok(())
    }

    /// Ends every ship's processes.
    pub fn stop_all(&self) {
        let roster = self.teams.roster;
        std::thread::scope(|threads| {
            for unit in self.ships().into_iter().filter(|unit| unit.exited_at().is_none()) {
                threads.spawn(move || roster.hub.ok_or_warn(turn::stop(roster, &unit.id)));
            }
        });
    }

    /// Removes the ships, worktrees and refs of `team`, which has ended. The branches of work that did not land stay.
    pub fn remove_run(&self, team: &Team) -> Result<(), HostError> {
        let (hub, repository) = (self.teams.roster.hub, self.repository()?);
        for unit in self.ships().iter() {
            self.close(unit);
        }
        pool::drain(hub, &repository, &|pool| pool != team.id().as_str()).map_err(HostError::failed)?;
        let done = team.assignments().filter(|(task, assignment)| {
            task.status == Status::Complete && assignment.remote_history.hosts.contains(&self.home.host)
        });
        let ships: Vec<&Handle> = done.map(|(_, assignment)| &assignment.ship.handle).collect();
        let mut spent = repository.refs_under(refs::SHIP_BRANCHES)?;
        spent.retain(|(name, _)| ships.iter().any(|ship| refs::is_branch_of(ship, name)));
        spent.extend(repository.refs_under(&team.id().refs())?);
        Ok(repository.unpin_all(&spent)?)
    }

    /// Unless a ship is left that could not be closed.
    pub fn remove_hub(&self) -> Result<(), HostError> {
        if self.ships().is_empty() {
            files::remove_tree(self.teams.roster.hub.root())?;
        }
        Ok(())
    }

    /// A failure is only a warning.
    pub fn close(&self, unit: &Unit) {
        self.teams.roster.hub.ok_or_warn(self.local.close(&unit.id));
    }
}
