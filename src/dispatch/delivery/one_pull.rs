//! Handing a finished run's branch to the forge.

use crate::base::text::clip;
use crate::forge::Forge;
use crate::forge::pulls::Draft;
use crate::git::Checkout;
use crate::hub::files;
use crate::land::{FleetError, tip};
use crate::status::report;
use crate::status::report::Report;
use crate::team::store::Teams;
use crate::team::{Outcome, Team};

/// Pushes the run's branch and opens its pull request, once. Returns what `gh` said: its address.
pub fn open(teams: Teams, team: &Team, repository: &Checkout) -> Result<Option<String>, FleetError> {
    let Some((run, upstream)) =
        team.run_config.as_ref().and_then(|run| Some((run, run.pull_request.as_ref()?)))
    else {
        return Ok(None);
    };
    let (hub, file) = (teams.roster.hub, |name| teams.file(team.id(), name));
    let earlier = files::read_text(&file("pull-request"))?;
    if earlier.is_some()
        || run.pull_each
        || !matches!(team.ended, Some((Outcome::Clean, _)))
        || repository.branch_tip(&run.target)?.as_ref() == Some(&run.start)
    {
        return Ok(earlier);
    }
    repository.push(upstream.push_remote(), &tip(repository, &run.target)?, &run.target)?;
    let body = file("pull-request.md");
    hub.replace(&body, report::markdown(&Report::of(teams, team.id())?).as_bytes())?;
    let title = clip(&team.charter.mission, 200);
    let draft = Draft { branch: &run.target, base: &upstream.branch, title: &title, body: &body };
    let address =
        Forge::at(&repository.root).open_pull(upstream, &draft).map_err(FleetError::PullRequest)?.to_string();
    hub.replace(&file("pull-request"), address.as_bytes())?;
    Ok(Some(address))
}
