//! What a harness says that its model has used.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Tokens and money. What the harness did not say is `None`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    /// All that the model read, from a cache or not.
    pub input_tokens: Option<u64>,
    /// The part of that which came from a cache.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cached_tokens: Option<u64>,
    /// All that it wrote, its reasoning too.
    pub output_tokens: Option<u64>,
    /// The harness's own figure.
    pub cost_usd: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
}

impl Usage {
    /// Each count is the sum of those of its fields that are numbers.
    pub(super) fn counted(input: &[&Value], cached: &Value, output: &[&Value]) -> Self {
        let sum =
            |fields: &[&Value]| fields.iter().filter_map(|field| field.as_u64()).reduce(u64::saturating_add);
        Self {
            input_tokens: sum(input),
            cached_tokens: cached.as_u64(),
            output_tokens: sum(output),
            ..Self::default()
        }
    }

    /// Input and output together.
    pub fn tokens(&self) -> Option<u64> {
        either_or(self.input_tokens, self.output_tokens, u64::saturating_add)
    }

    /// This and a `later` one together.
    pub fn plus(self, later: Self) -> Self {
        Self {
            input_tokens: either_or(self.input_tokens, later.input_tokens, u64::saturating_add),
            cached_tokens: either_or(self.cached_tokens, later.cached_tokens, u64::saturating_add),
            output_tokens: either_or(self.output_tokens, later.output_tokens, u64::saturating_add),
            cost_usd: either_or(self.cost_usd, later.cost_usd, |a, b| a + b),
            model: later.model.or(self.model),
        }
    }
}

fn either_or<T>(a: Option<T>, b: Option<T>, both: fn(T, T) -> T) -> Option<T> {
    a.into_iter().chain(b).reduce(both)
}
