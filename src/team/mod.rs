//! Teams: a task list whose rules are enforced.
//!
//! A [`Team`] is a fold over [`Event`]s, which is its [`model`]. [`rules::decide`] is the only source of events: it
//! takes a [`Command`], which carries whatever had to be observed, and gives events or a [`Refusal`]. The [`text`]
//! for people and agents is made from the model. All three are pure, and only the [`store`] touches files.

pub mod model;
pub mod plan;
pub mod rules;
pub mod store;
pub mod text;

pub use model::*;
pub use rules::{Refusal, Rule, require};

/// The kind of the letter that carries an order of the Council's.
pub const ORDER_KIND: &str = "council_order";

#[cfg(test)]
mod tests;
