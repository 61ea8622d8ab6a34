//! Reaching a host: [`dial`] starts its relay, a [`pipe`] carries frames, and [`install`] copies our programs there.

pub mod dial;
pub mod install;
pub mod pipe;
