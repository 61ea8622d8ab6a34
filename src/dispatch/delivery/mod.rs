pub mod each_pull;
pub mod one_pull;
