//! The `budget` of a plan or a task.

use serde_yaml::Value;

use crate::base::time;
use crate::base::yaml::Fields;
use crate::team::model::budget::Budget;

impl Budget {
    /// Reads the `budget` of a plan or a task.
    pub fn parse(value: Value) -> Result<Option<Self>, String> {
        let read = |value| {
            let mut caps = Fields::of(value, &["usd", "tokens", "time"])?;
            let span = |text: String| time::span(&text).ok().filter(|span| !span.is_zero());
            let span = |text| span(text).ok_or("\"time\" must be a length of time, such as 8h");
            Ok(Self {
                usd: caps.text("usd")?.map(|text| dollars(&text)).transpose()?,
                tokens: caps.number("tokens")?.map(|tokens| tokens as u64),
                time: caps.text("time")?.map(span).transpose()?,
            })
        };
        (!value.is_null())
            .then(|| read(value))
            .transpose()
            .map_err(|cause: String| format!("budget: {cause}"))
    }

    /// As a plan writes it.
    pub fn written(&self) -> serde_json::Value {
        let time = self.time.map(|span| humantime::format_duration(span).to_string());
        serde_json::json!({"usd": self.usd, "tokens": self.tokens, "time": time})
    }
}

/// An amount of money, with or without its sign.
pub fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount =
        text.trim().trim_start_matches('$').parse().ok().filter(|usd: &f64| usd.is_finite() && *usd > 0.0);
    amount.ok_or("an amount in dollars must be a number above 0, such as 12.50")
}
