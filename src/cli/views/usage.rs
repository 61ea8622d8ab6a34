//! Tokens and money.

use crate::cli::output::Cell;
use crate::unit::usage::Spent;

/// `1.2M tokens, $3.40`, with only what is known; empty if nothing is.
pub fn brief(spent: &Spent) -> String {
    let tokens = spent.tokens().map(|tokens| format!("{} tokens", rounded(tokens)));
    tokens.into_iter().chain(spent.dollars()).collect::<Vec<_>>().join(", ")
}

/// The exact amount for a program, and [`Spent::dollars`] for a person.
pub fn cost(spent: &Spent) -> Cell {
    spent.dollars().into_iter().fold(Cell::of(spent.cost_usd), Cell::shown_as)
}

fn rounded(tokens: u64) -> String {
    match tokens {
        0..10_000 => tokens.to_string(),
        10_000..1_000_000 => format!("{}k", tokens / 1000),
        _ => format!("{:.1}M", tokens as f64 / 1e6),
    }
}
