//! Instants, as stored and as people read them.

use std::fmt;
use std::time::{Duration, Instant, SystemTime};

use chrono::{DateTime, SecondsFormat, Utc};
use serde::{Deserialize, Serialize, Serializer};

/// A moment, written as RFC 3339 in UTC to the millisecond.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct Time(DateTime<Utc>);

impl Time {
    /// By the wall clock.
    pub fn now() -> Self {
        Self(Utc::now()).plus(super::fault::time_skipped())
    }

    /// From milliseconds since the Unix epoch, if that is in range.
    pub fn from_millis(millis: i64) -> Option<Self> {
        DateTime::from_timestamp_millis(millis).map(Self)
    }

    /// Milliseconds since the Unix epoch.
    pub fn millis(self) -> i64 {
        self.0.timestamp_millis()
    }

    /// Microseconds since the Unix epoch.
    pub fn micros(self) -> i64 {
        self.0.timestamp_micros()
    }

    /// So much later, or the end of time.
    pub fn plus(self, span: Duration) -> Self {
        let later = chrono::TimeDelta::from_std(span).ok().and_then(|span| self.0.checked_add_signed(span));
        Self(later.unwrap_or(DateTime::<Utc>::MAX_UTC))
    }

    /// So much earlier, or the beginning of time.
    pub fn minus(self, span: Duration) -> Self {
        let earlier = chrono::TimeDelta::from_std(span).ok().and_then(|span| self.0.checked_sub_signed(span));
        Self(earlier.unwrap_or(DateTime::<Utc>::MIN_UTC))
    }

    /// This moment by another clock, which read `ours` when this one read `theirs`.
    pub fn converted(self, theirs: Time, ours: Time) -> Self {
        Self::from_millis(ours.millis().saturating_sub(theirs.millis().saturating_sub(self.millis())))
            .unwrap_or(ours)
    }

    /// How long before `now` this was; zero if the clock has gone back.
    pub fn age(self, now: Time) -> Duration {
        (now.0 - self.0).to_std().unwrap_or_default()
    }

    /// `now`, `40s ago`, `3h ago`.
    pub fn ago(self, now: Time) -> String {
        match self.age(now).as_secs() {
            0 => "now".to_owned(),
            s @ 1..60 => format!("{s}s ago"),
            s @ 60..3600 => format!("{}m ago", s / 60),
            s @ 3600..86_400 => format!("{}h ago", s / 3600),
            s => format!("{}d ago", s / 86_400),
        }
    }
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        Self(time.into())
    }
}

impl From<Time> for SystemTime {
    fn from(time: Time) -> Self {
        time.0.into()
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.to_rfc3339_opts(SecondsFormat::Millis, true))
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Tells the time. Tests give the dispatcher one that they can set.
pub trait Clock: Sync {
    fn now(&self) -> Time;
}

/// The wall clock.
pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Time {
        Time::now()
    }
}

/// Asks `probe` until it answers or `patience` runs out, for what gives no event to wait on.
pub fn poll<T>(patience: Duration, probe: impl FnMut() -> Option<T>) -> Option<T> {
    poll_no_faster(Duration::from_micros(500), patience, probe)
}

/// Like [`poll`], with at least `least` between two tries.
pub fn poll_no_faster<T>(
    least: Duration,
    patience: Duration,
    mut probe: impl FnMut() -> Option<T>,
) -> Option<T> {
    let start = Instant::now();
    loop {
        if let Some(answer) = probe() {
            return Some(answer);
        }
        let waited = start.elapsed();
        let left = patience.checked_sub(waited)?;
        // Short waits stay prompt and long ones stay cheap.
        let pause = (waited / 8).min(Duration::from_millis(50)).max(least);
        std::thread::sleep(pause.min(left));
    }
}

/// A length of time such as `90s` or `2 Hours`, in any letter case.
pub fn span(text: &str) -> Result<Duration, humantime::DurationError> {
    humantime::parse_duration(&text.to_lowercase())
}

/// As [`span`], but a lone capital M is months: read as minutes, it would have nearly everything discarded.
pub fn retention(text: &str) -> Result<Duration, humantime::DurationError> {
    humantime::parse_duration(text).or_else(|_| span(text))
}

/// How much time `spans` cover, counting once what several do.
pub fn covered(spans: impl Iterator<Item = (Time, Time)>) -> Duration {
    let mut spans: Vec<_> = spans.collect();
    spans.sort();
    let (mut total, mut counted_to) = (Duration::ZERO, Time::default());
    for (start, end) in spans {
        total += counted_to.max(start).age(end);
        counted_to = counted_to.max(end);
    }
    total
}

/// `3h 5m`, `12m` or `40s`.
pub fn roughly(span: Duration) -> String {
    match span.as_secs() {
        seconds @ 0..120 => format!("{seconds}s"),
        seconds @ 120..3600 => format!("{}m", seconds / 60),
        seconds => format!("{}h {}m", seconds / 3600, seconds / 60 % 60),
    }
}
