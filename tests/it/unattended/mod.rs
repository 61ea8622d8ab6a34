//! Runs with nobody there: what must be settled first, and what keeps an agent in bounds.

mod readiness;
mod sandbox;
