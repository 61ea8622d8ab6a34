//! The environment that the programs which we start inherit from us.
//!
//! It is read here in order to change it for them. What our own commands do is decided from what `cli` reads.

use std::ffi::OsString;

/// Every variable.
pub fn all() -> Vec<(OsString, OsString)> {
    std::env::vars_os().collect()
}

/// The value of one variable. One that is empty counts as unset.
pub fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}
