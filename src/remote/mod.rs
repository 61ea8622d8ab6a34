//! Ships on other machines. A host is a command that gives us the input and output of `legion relay` somewhere else.
//!
//! The dispatcher's [`client`] and the host's [`relay`] speak one [`protocol`], over a [`transport`].

mod attachments;
pub mod client;
pub mod protocol;
pub mod relay;
pub mod transport;
