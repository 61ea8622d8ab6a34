//! The `fleet` program: the Council's view.

mod board;
mod council;
mod crew;
mod demo;
mod hosts;
mod init;
mod jump;
mod land;
mod missions;
mod pause;
mod plan;
mod remote_pane;
mod report;
mod run;
mod source;
mod steer;
mod work;

use clap::{CommandFactory, Parser, Subcommand};

use super::manual::Manual;
use super::{Context, Globals, Outcome, Program};

/// See and steer a fleet of coding agents.
///
/// With no command, lists the missions.
#[derive(Parser)]
#[command(name = "fleet", version, help_template = help_template())]
pub struct Fleet {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    globals: Globals,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Find this project's set-up and checks, write them down, and prove them
    Init(init::Init),
    /// Show the plan for a task list, or have one made from an idea
    Plan(plan::Show),
    /// Have every task of a list or a plan built, reviewed and landed
    Run(run::Run),
    /// Show what changed, what it cost and what deserves a look
    Report(report::Show),
    /// Stop a run, or one task, and keep its work
    Stop(steer::Stop),
    /// Give an order to whoever works on a task
    Tell(steer::Tell),
    /// Take a task's ship over, and go to it
    Take(steer::OfTask),
    /// Hand that ship back
    Give(steer::OfTask),
    /// Add a task to a run
    Add(steer::Add),
    /// Drop a task from a run, with those that depend on it
    Cancel(steer::OfTask),
    /// Show a task's change, in work, submitted or landed
    Diff(work::Diff),
    /// Revert a landed task, if the checks pass without it
    Undo(steer::OfTask),
    /// Remove the worktrees and merged branches of runs that have ended
    Clean(work::Clean),
    /// Check the other machines that ships may run on
    Hosts(hosts::Hosts),
    /// Do one pass of what `run` does
    Tick(run::Shared),
    /// Merge branches, each only if the merged result passes the checks
    Land(land::Land),
    /// Show each question that waits for you, with its evidence
    Needs,
    /// Answer one of those questions
    Decide(council::Decide),
    /// List the ships, those that need you first
    Missions(missions::Missions),
    /// Watch the ships, tasks, landings and mail live
    Board,
    /// Go to a ship's pane; if it has none, print its worktree for `cd`
    Jump(jump::Jump),
    /// Mark a ship as paused, so that the dispatcher gives it nothing
    Pause(pause::Ship),
    /// Take that mark away
    Resume(pause::Ship),
    /// Recruit, make, tune and discharge personas
    #[command(subcommand)]
    Crew(crew::Command),
    /// The gates of spec-driven development
    #[command(subcommand)]
    Gate(council::Gate),
    /// Watch scripted workers take a plan to landed work, in a scratch repository
    Demo(demo::Demo),
    #[command(flatten)]
    Manual(Manual),
}

/// The headings of the help, and the commands under each.
const GROUPS: [(&str, &[&str]); 5] = [
    ("A first run", &["init", "run", "report", "plan"]),
    ("While it goes", &["board", "needs", "decide", "tell", "add", "cancel", "take", "give", "stop"]),
    ("Afterwards", &["diff", "undo", "clean"]),
    ("Ships that you start yourself", &["missions", "jump", "pause", "resume", "land"]),
    ("More", &["hosts", "demo", "tick", "crew", "gate", "completions", "man"]),
];

/// The parser lists all commands under one heading, so this lists them instead.
fn help_template() -> String {
    let all = Command::augment_subcommands(clap::Command::new("fleet"));
    let (heading, name) = (*all.get_styles().get_header(), *all.get_styles().get_literal());
    let line =
        |word: &&str| Some(format!("  {name}{word:13}{name:#}{}\n", all.find_subcommand(word)?.get_about()?));
    let groups = GROUPS.map(|(title, words)| {
        format!("{heading}{title}:{heading:#}\n{}\n", words.iter().filter_map(line).collect::<String>())
    });
    format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{}{heading}Options:{heading:#}\n{{options}}",
        groups.concat()
    )
}

impl Program for Fleet {
    fn globals(&self) -> &Globals {
        &self.globals
    }

    fn run(self, cx: &Context) -> Outcome {
        match self.command.unwrap_or(Command::Missions(missions::Missions::default())) {
            Command::Missions(command) => command.run(cx),
            Command::Init(command) => command.run(cx),
            Command::Plan(command) => command.run(cx),
            Command::Run(command) => command.run(cx),
            Command::Report(command) => command.run(cx),
            Command::Stop(command) => command.run(cx),
            Command::Tell(command) => command.run(cx),
            Command::Take(task) => task.hand_over(cx, true),
            Command::Give(task) => task.hand_over(cx, false),
            Command::Add(command) => command.run(cx),
            Command::Cancel(task) => task.cancel(cx),
            Command::Diff(command) => command.run(cx),
            Command::Undo(task) => work::undo(cx, task),
            Command::Clean(command) => command.run(cx),
            Command::Hosts(command) => command.run(cx),
            Command::Tick(command) => command.tick(cx),
            Command::Land(command) => command.run(cx),
            Command::Needs => council::list(cx),
            Command::Decide(command) => command.run(cx),
            Command::Board => board::run(cx),
            Command::Crew(command) => command.run(cx),
            Command::Jump(command) => command.run(cx),
            Command::Pause(ship) => ship.mark(cx, true),
            Command::Resume(ship) => ship.mark(cx, false),
            Command::Gate(command) => command.run(),
            Command::Demo(command) => command.run(cx),
            Command::Manual(command) => command.run(cx, Self::command()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_argument_tree_is_consistent() {
        Fleet::command().debug_assert();
    }

    #[test]
    fn the_help_lists_every_command() {
        let is_listed = |name: &&str| GROUPS.iter().any(|(_, words)| words.contains(name));
        assert_eq!(
            Fleet::command().get_subcommands().map(|each| each.get_name()).find(|name| !is_listed(name)),
            None
        );
    }
}
