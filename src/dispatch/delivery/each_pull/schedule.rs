//! When the forge may next be asked. This is pure.

use std::time::Duration;

use crate::base::time::Time;
use crate::forge::AT_A_LIMIT;
use crate::team::assignment::{TRIES, delay};

/// The pause between two looks grows from the first to the second while nothing happens.
const PAUSE: (Duration, Duration) = (Duration::from_secs(2), Duration::from_secs(60));
/// A look costs a request for each pull request. This keeps them under half of the 5,000 that an hour allows.
const FOR_EACH: Duration = Duration::from_millis(1500);

#[derive(Clone, Default)]
pub struct Schedule {
    /// `None` if there is to be no further look.
    next: Option<Time>,
    repeats: bool,
    pause: Duration,
    /// No request at all is made before this.
    rests_until: Time,
    failures: u32,
}

impl Schedule {
    /// What is open already is looked at once in any case.
    pub fn new(repeats: bool, has_open: bool) -> Self {
        Self { next: has_open.then(Time::default), repeats, ..Self::default() }
    }

    pub fn is_due(&self, now: Time) -> bool {
        !self.is_resting(now) && self.next.is_some_and(|next| next <= now)
    }

    pub fn is_resting(&self, now: Time) -> bool {
        now < self.rests_until
    }

    /// The forge has answered, with `open` pull requests left to follow.
    pub fn succeeded(&mut self, now: Time, open: usize, had_news: bool) {
        self.pause = if had_news { PAUSE.0 } else { (self.pause * 3 / 2).clamp(PAUSE.0, PAUSE.1) };
        let pause = self.pause.max(FOR_EACH.saturating_mul(open.try_into().unwrap_or(u32::MAX)));
        (self.next, self.failures) = (self.repeats.then(|| now.plus(pause)), 0);
    }

    /// Has it looked at again after `pause`, whether or not it is followed. Nothing is asked of it before then.
    pub fn look_again(&mut self, now: Time, pause: Duration) {
        (self.next, self.rests_until) = (Some(now.plus(pause)), now.plus(pause));
    }

    /// The forge has not answered. Returns whether that is still worth waiting out.
    pub fn failed(&mut self, now: Time, is_limited: bool, backoff: Duration) -> bool {
        self.failures += 1;
        self.rests_until = now.plus(delay(if is_limited { AT_A_LIMIT } else { backoff }, self.failures));
        let goes_on = is_limited || self.failures < TRIES;
        if !goes_on && !self.repeats {
            (self.next, self.rests_until) = (None, now);
        }
        goes_on
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The requests of an hour in which `news` says whether each look finds any.
    fn requests(open: usize, news: bool) -> usize {
        let mut schedule = Schedule::new(true, true);
        let look = |now: &Time| schedule.is_due(*now) && (schedule.succeeded(*now, open, news), true).1;
        (0..3600).map(|second| Time::default().plus(Duration::from_secs(second))).filter(look).count() * open
    }

    #[test]
    fn an_hour_stays_far_inside_the_limit_however_many_are_open() {
        assert!(requests(1, false) < 70);
        assert!([1, 10, 200].iter().all(|open| requests(*open, true) <= 2500));
    }

    #[test]
    fn a_rate_limit_is_waited_out_for_a_minute_and_then_for_longer() {
        let mut schedule = Schedule::new(true, true);
        let at = |second| Time::default().plus(Duration::from_secs(second));
        assert!(
            schedule.failed(at(0), true, Duration::ZERO)
                && !schedule.is_due(at(59))
                && schedule.is_due(at(60))
        );
        assert!(
            schedule.failed(at(60), true, Duration::ZERO)
                && !schedule.is_due(at(179))
                && schedule.is_due(at(180))
        );
    }
}
