//! What a unit has used, in tokens and money, over all its turns and restarts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::events::{Event, Report, Source};
use super::{Roster, Unit, UnitId};
use crate::base::name::digest;
use crate::harness::{Harness, HarnessName, Usage, transcript};
use crate::hub::index::Pointer;
use crate::hub::settings::{Price, Settings};
use crate::hub::{HubError, files};

const TRANSCRIPTS: &str = "transcripts";
/// How much of a transcript is metered at once, so that a hook is done in time. The rest waits for the next.
const METERED: u64 = 32 << 20;

/// A sum of usage. What nobody reported is `None`, and never zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Spent {
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    /// Whether some tokens have no price, so that the cost is only the least that it can be.
    #[serde(skip)]
    pub partly_priced: bool,
}

impl Spent {
    /// Input and output together.
    pub fn tokens(&self) -> Option<u64> {
        self.input_tokens.into_iter().chain(self.output_tokens).reduce(u64::saturating_add)
    }

    /// The cost as a person reads it, with a plus sign where some tokens have no price.
    pub fn dollars(&self) -> Option<String> {
        let cost = self.cost_usd?;
        let digits = if cost > 0.0 && cost < 0.01 { 4 } else { 2 };
        Some(format!("${cost:.digits$}{}", if self.partly_priced { "+" } else { "" }))
    }

    /// `1.2M tokens, $3.40`, with only what is known; empty if nothing is.
    pub fn brief(&self) -> String {
        let rounded = |tokens: u64| match tokens {
            0..10_000 => format!("{tokens} tokens"),
            10_000..1_000_000 => format!("{}k tokens", tokens / 1000),
            _ => format!("{:.1}M tokens", tokens as f64 / 1e6),
        };
        self.tokens().map(rounded).into_iter().chain(self.dollars()).collect::<Vec<_>>().join(", ")
    }

    /// The harness's own figure for `usage`, or else what `price` makes of its tokens.
    fn priced(usage: &Usage, price: Option<&Price>) -> Self {
        let by_price = || {
            let (price, input, output) = (price?, usage.input_tokens?, usage.output_tokens?);
            let cached = usage.cached_tokens.unwrap_or(0).min(input);
            let parts = [
                (input - cached, price.input?),
                (cached, price.cached.or(price.input)?),
                (output, price.output?),
            ];
            Some(parts.iter().map(|(tokens, dollars)| *tokens as f64 * dollars).sum::<f64>() / 1e6)
        };
        let cost_usd = usage.cost_usd.or_else(by_price);
        Self {
            input_tokens: usage.input_tokens,
            output_tokens: usage.output_tokens,
            cost_usd,
            partly_priced: cost_usd.is_none() && usage.tokens() > Some(0),
        }
    }

    /// Of two counts of the same work, each of which may have missed some, the best of each.
    fn fuller(self, other: Self) -> Self {
        let counted = if other.tokens() > self.tokens() { other } else { self };
        let priced = if other.cost_usd > self.cost_usd { other } else { self };
        Self {
            cost_usd: priced.cost_usd,
            partly_priced: priced.partly_priced || priced.cost_usd.is_none() && counted.partly_priced,
            ..counted
        }
    }
}

impl std::iter::Sum for Spent {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let tokens = |a: Option<u64>, b| a.into_iter().chain(b).reduce(u64::saturating_add);
        // Rounding keeps a sum such as 0.1 + 0.2 from showing its last bit.
        let dollars = |a: Option<f64>, b| {
            a.into_iter().chain(b).reduce(|a, b| a + b).map(|sum| (sum * 1e9).round() / 1e9)
        };
        parts.fold(Self::default(), |sum, part| Self {
            input_tokens: tokens(sum.input_tokens, part.input_tokens),
            output_tokens: tokens(sum.output_tokens, part.output_tokens),
            cost_usd: dollars(sum.cost_usd, part.cost_usd),
            partly_priced: sum.partly_priced || part.partly_priced,
        })
    }
}

/// The reports that count, each with the best name for its model.
#[derive(Default)]
struct Reports {
    keyed: BTreeMap<String, Report>,
    single: Vec<Report>,
    /// The harness that ran each model, since a fallback may have brought another since.
    harnesses: BTreeMap<Option<String>, HarnessName>,
}

impl Roster<'_> {
    /// Notes where one of the unit's conversations is written down.
    pub fn note_transcript(&self, id: &UnitId, file: &Path) -> Result<(), HubError> {
        let file = file.to_string_lossy();
        Pointer::at(self.file(id, TRANSCRIPTS).join(digest(&*file))).put(&file)
    }

    /// The transcripts of all its conversations.
    pub fn transcripts(&self, id: &UnitId) -> Vec<PathBuf> {
        let dir = self.file(id, TRANSCRIPTS);
        let names = files::names(&dir).unwrap_or_default();
        names.into_iter().filter_map(|name| Pointer::at(dir.join(name)).get()).collect()
    }

    /// Emits what the unit's transcripts have gained, so that it is known after they are gone.
    pub fn meter(&self, unit: &Unit) -> Result<(), HubError> {
        let gains = self.gains(unit, &self.reports(&unit.id), METERED).into_iter();
        for report in gains {
            self.emit(&unit.id, Event::Usage(report))?;
        }
        Ok(())
    }

    /// What the unit has used, the turn that is under way included where a transcript shows it.
    pub fn usage(&self, unit: &Unit) -> Spent {
        let mut reports = self.reports(&unit.id);
        for report in self.gains(unit, &reports, u64::MAX) {
            reports.add(report);
        }
        let all: Vec<Report> = reports.keyed.into_values().chain(reports.single).collect();
        if all.is_empty() {
            return Spent::default();
        }
        let prices = Settings::salvage(self.hub, unit.repository()).prices.0;
        let price = |usage: &Usage| {
            let harness = reports.harnesses.get(&usage.model).cloned().or_else(|| unit.harness_name());
            let names = usage.model.clone().into_iter().chain(harness.map(|name| name.to_string()));
            names.into_iter().find_map(|name| prices.get(&name.to_lowercase()))
        };
        let count = |source: Source| -> Spent {
            let own = all.iter().filter(|report| report.source == source);
            own.map(|report| Spent::priced(&report.usage, price(&report.usage))).sum()
        };
        count(Source::Output).fuller(count(Source::Transcript))
    }

    /// What several units have used together.
    pub fn usage_of<'u>(&self, ids: impl IntoIterator<Item = &'u UnitId>) -> Spent {
        ids.into_iter().filter_map(|id| self.get(id).ok()?).map(|unit| self.usage(&unit)).sum()
    }

    fn reports(&self, id: &UnitId) -> Reports {
        let (mut reports, mut asked_for, mut launched) = (Reports::default(), None, None);
        for event in self.events(id) {
            match event {
                Event::Launched { model, harness } => (asked_for, launched) = (model, harness),
                Event::Usage(mut report) => {
                    report.usage.model = report.usage.model.or(asked_for.clone());
                    reports
                        .harnesses
                        .extend(launched.clone().map(|harness| (report.usage.model.clone(), harness)));
                    reports.add(report);
                }
                _ => {}
            }
        }
        reports
    }

    /// A new report for each transcript that has replies since its last.
    fn gains(&self, unit: &Unit, reports: &Reports, most: u64) -> Vec<Report> {
        let gain = |harness: Harness, file: PathBuf| {
            let key = digest(&*file.to_string_lossy());
            let last = reports.keyed.get(&key);
            let mut cursor = last.and_then(|last| last.cursor.clone()).unwrap_or_default();
            let before = last.map(|last| last.usage.clone()).unwrap_or_default();
            let mut usage = before.clone();
            transcript::count(harness, &file, most, &mut cursor, &mut usage)?;
            let grew = usage.tokens() != before.tokens();
            grew.then_some(Report { source: Source::Transcript, key: Some(key), cursor: Some(cursor), usage })
        };
        let Some(harness) = unit.harness else { return Vec::new() };
        let (mut waiting, mut all) = (self.transcripts(&unit.id), BTreeSet::new());
        while let Some(file) = waiting.pop() {
            if all.insert(file.clone()) {
                waiting.extend(harness.dialect().subagent_transcripts(&file));
            }
        }
        all.into_iter().filter_map(|file| gain(harness, file)).collect()
    }
}

impl Reports {
    fn add(&mut self, report: Report) {
        match report.key.clone() {
            Some(key) => drop(self.keyed.insert(key, report)),
            None => self.single.push(report),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_price_fills_in_only_what_the_harness_left_out() {
        let price = Price { input: Some(2.0), cached: Some(0.5), output: Some(10.0) };
        let tokens = Usage {
            input_tokens: Some(3_000_000),
            cached_tokens: Some(2_000_000),
            output_tokens: Some(100_000),
            ..Usage::default()
        };
        assert_eq!(Spent::priced(&tokens, Some(&price)).cost_usd, Some(4.0));
        assert_eq!(
            Spent::priced(&Usage { cost_usd: Some(1.0), ..tokens.clone() }, Some(&price)).cost_usd,
            Some(1.0)
        );
        assert_eq!(Spent::priced(&Usage::default(), Some(&price)), Spent::default());
        let both: Spent =
            [Spent::priced(&tokens, Some(&price)), Spent::priced(&tokens, None)].into_iter().sum();
        assert_eq!((both.tokens(), both.cost_usd, both.partly_priced), (Some(6_200_000), Some(4.0), true));
    }
}
