//! Tokens and money.

use crate::cli::output::Cell;
use crate::unit::usage::Spent;

/// The exact amount for a program, and [`Spent::dollars`] for a person.
pub fn cost(spent: &Spent) -> Cell {
    spent.dollars().into_iter().fold(Cell::of(spent.cost_usd), Cell::shown_as)
}
