//! Where a run's passed work goes: onto a [`branch`], into [`one_pull`] request, or into a pull request for each task.

mod branch;
mod cleanup;
mod each_pull;
mod interface;
mod one_pull;

pub use cleanup::drop_landed;
pub use interface::{Context, Delivered, Delivery};

use crate::team::{RunConfig, Team};

/// The delivery that `team` was started with. With `follows`, what was delivered is polled again and again.
pub fn of(team: &Team, follows: bool) -> Box<dyn Delivery> {
    match &team.run_config {
        Some(RunConfig { pull_request: Some(upstream), pull_each: true, .. }) => {
            Box::new(each_pull::EachPull::new(upstream.clone(), follows, team.open_pulls().next().is_some()))
        }
        Some(RunConfig { pull_request: Some(upstream), .. }) => Box::new(one_pull::OnePull(upstream.clone())),
        _ => Box::new(branch::Branch),
    }
}
