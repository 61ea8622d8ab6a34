//! How a project's own commands, its set-up and its checks, are run in a worktree.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use super::{Ending, Redirect, Stream, run, slots};
use crate::base::process::exec::Exec;
use crate::base::process::interrupt::Interrupt;
use crate::base::{inherited, sandbox, secrets, shell};
use crate::git::{self, Checkout, LOCATION_VARIABLES, Note};
use crate::results::Session;
use crate::unit::variables;

/// Runs commands in one worktree: in a strict shell, on that worktree's files, and perhaps confined to it.
#[derive(Clone)]
pub struct Runner<'a> {
    pub checkout: &'a Checkout,
    /// Where they start, from the top of the worktree.
    pub folder: PathBuf,
    pub timeout: Duration,
    /// The variables that they do not inherit.
    pub withheld: Vec<&'static str>,
    pub interrupt: Option<Interrupt>,
    /// If they are confined, what they may write besides the worktree and what a commit needs.
    pub confinement: Option<Vec<PathBuf>>,
}

impl<'a> Runner<'a> {
    /// Commands start in the folder that the worktree was made for, or else at its top.
    pub fn new(checkout: &'a Checkout, timeout: Duration) -> Self {
        Self {
            checkout,
            folder: checkout.note(Note::Folder).unwrap_or_default().into(),
            timeout,
            withheld: LOCATION_VARIABLES.into(),
            interrupt: None,
            confinement: None,
        }
    }

    /// Runs `command`, showing its output as it comes. Returns how it ended, and its log. Its test runners report to
    /// `session`.
    pub fn run(
        &self,
        command: &str,
        session: Option<&Session>,
        show: &mut dyn FnMut(Stream, &[u8]),
    ) -> (Ending, Vec<u8>) {
        let scratch = match self.confinement.as_ref().map(|_| sandbox::scratch()).transpose() {
            Ok(scratch) => scratch,
            Err(error) => return (Ending::NotStarted, format!("cannot make its TMPDIR: {error}\n").into()),
        };
        secrets::learn_files(self.checkout.secret_files());
        let mut words = Vec::new();
        if let (Some(listed), Some(scratch)) = (&self.confinement, &scratch) {
            let mut own = [vec![self.checkout.root.clone()], self.checkout.commit_directories()].concat();
            own.extend(session.map(|session| session.folder().to_owned()));
            words = sandbox::wrapper(scratch.path(), &[own, listed.clone()].concat());
        }
        words.extend(shell::strict(
            command,
            &session.map(|_| Session::functions(command)).unwrap_or_default(),
        ));
        run::run_until(self.interrupt.as_ref(), self.in_worktree(&words, session), self.timeout, show)
    }

    fn in_worktree(&self, words: &[OsString], session: Option<&Session>) -> Exec {
        let checkout = self.checkout;
        let mut exec = Exec::new(&words[0]).args(&words[1..]).dir(&checkout.root.join(&self.folder));
        let redirected = Redirect::into(checkout).variables();
        for (name, value) in &redirected {
            exec = match value {
                Some(value) => exec.env(name, value),
                None => exec.without([name.as_str()]),
            };
        }
        let current = |name: &str| match redirected.iter().find(|(own, _)| own == name) {
            Some((_, value)) => value.clone().map(OsString::from),
            None => inherited::variable(name),
        };
        let mut path = current("PATH").unwrap_or_default();
        exec = exec.without(self.withheld.iter().copied()).env(slots::HELD, "1");
        if let Some(programs) = checkout.private_programs() {
            let earlier = inherited::variable(git::PARAMETERS).unwrap_or_default();
            let parameters = git::add_parameter(&earlier.to_string_lossy(), &checkout.private_setting());
            path = [programs.into(), path].join(":".as_ref());
            exec = exec.env("PATH", &path).env(git::PARAMETERS, parameters);
        }
        let text = |name: &str| current(name)?.into_string().ok();
        for (name, value) in session.iter().flat_map(|session| session.variables(&path, text)) {
            exec = exec.env(name, value);
        }
        if let Some(port) = checkout.note(Note::Port) {
            exec = exec.env(variables::PORT, port);
        }
        // A ship's name for its commits must not reach those that the project's tests make.
        if checkout.note(Note::Owner).is_some() {
            exec = exec.without([variables::COMMITTER]);
        }
        exec
    }
}
