//! `legion relay`.

use crate::cli::{Context, Outcome, Problem, environment};
use crate::remote::relay::{self, RelayEnv};
use crate::ship::pane::LaunchContext;

pub fn run(cx: &Context) -> Outcome {
    if std::io::IsTerminal::is_terminal(&std::io::stdin()) && environment::variable("SLURM_JOB_ID").is_none()
    {
        return Err(Problem::usage("`legion relay` is run by `fleet` on another machine, and not by hand")
            .hint("`fleet hosts` checks a host"));
    }
    let no_home = || Problem::failed("no-home", "$HOME is not set").hint("set it in the host's `via`");
    let (home, state) = environment::home().zip(environment::state_directory()).ok_or_else(no_home)?;
    cx.catch_interrupt()?;
    let machine = RelayEnv {
        context: LaunchContext {
            legion: &environment::sibling("legion")?,
            pane: None,
            environment: &environment::all(),
        },
        home: &home,
        root: &state.join("legion-hosts"),
        is_transient: environment::variable("SLURM_JOB_ID").is_some(),
    };
    relay::serve(std::io::stdin(), std::io::stdout(), machine)
        .map_err(|error| Problem::failed("relay", format!("the relay {error}")))
}
