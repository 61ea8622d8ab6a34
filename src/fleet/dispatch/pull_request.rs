//! Handing a finished run's branch to the forge.

use crate::base::exec::Exec;
use crate::base::text::clip;
use crate::fleet::FleetError;
use crate::fleet::report::{self, Report};
use crate::git::Checkout;
use crate::hub::files;
use crate::team::store::Teams;
use crate::team::{Outcome, Team};

/// Pushes the run's branch and opens its pull request, once. Returns what `gh` said: its address.
pub(super) fn open(teams: Teams, team: &Team, repository: &Checkout) -> Result<Option<String>, FleetError> {
    let Some((run, upstream)) =
        team.commission.as_ref().and_then(|run| Some((run, run.pull_request.as_ref()?)))
    else {
        return Ok(None);
    };
    let (hub, file) = (teams.roster.hub, |name| teams.file(team.id(), name));
    let earlier = files::read_text(&file("pull-request"))?;
    if earlier.is_some()
        || !matches!(team.ended, Some((Outcome::Clean, _)))
        || repository.branch_tip(&run.target)?.as_ref() == Some(&run.start)
    {
        return Ok(earlier);
    }
    repository.push(&upstream.remote, &run.target)?;
    hub.replace(&file("pull-request.md"), report::markdown(&Report::of(teams, team.id())?).as_bytes())?;
    let gh = Exec::new("gh").dir(&repository.root).env("GH_PROMPT_DISABLED", "1").args(["pr", "create"]);
    let gh = gh.args([
        "--base",
        &upstream.branch,
        "--head",
        &run.target,
        "--title",
        &clip(&team.charter.mission, 200),
    ]);
    let said = match gh.arg("--body-file").arg(file("pull-request.md")).text() {
        // An earlier dispatcher was killed between opening it and noting that.
        Err(error) if error.to_string().contains("already exists") => error.to_string(),
        other => other.map_err(FleetError::PullRequest)?,
    };
    let address = said.split_whitespace().last().unwrap_or_default().to_owned();
    hub.replace(&file("pull-request"), address.as_bytes())?;
    Ok(Some(address))
}
