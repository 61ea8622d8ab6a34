//! Landing passed work on the run's target, where it stays.

use super::interface::{Context, Delivered, Delivery};
use crate::dispatch::DispatchError;
use crate::land::QueueItem;
use crate::team::Task;
use crate::workflow::landing;

/// The usual delivery.
pub struct Branch;

impl Delivery for Branch {
    fn deliver(&self, cx: &Context, tasks: &[&Task]) -> Result<Delivered, DispatchError> {
        let items: Vec<_> =
            tasks.iter().filter_map(|task| QueueItem::of(cx.run.team, task, &cx.run.config.target)).collect();
        let mut lander = cx.lander()?;
        let target = lander.target.clone();
        Ok(Delivered {
            landing: landing::land(&mut lander, target, (&items, cx.arrivals), None, cx.watcher)?,
            events: Vec::new(),
        })
    }
}
