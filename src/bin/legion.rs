//! The `legion` program.

fn main() -> std::process::ExitCode {
    legion_fleet::run_legion()
}
