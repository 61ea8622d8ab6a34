//! `fleet board`: the fleet, live.
//!
//! One thread gathers an [`Overview`] when the hub changes, and another reads the keyboard. This one
//! keeps the [`State`], which [`panels`] turn into lines and [`layout`] puts on the screen.

mod actions;
mod layout;
mod panels;
mod state;

use std::io::IsTerminal;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event};
use state::{Request, State};

use crate::base::process::interrupt::Interrupt;
use crate::cli::context::Context;
use crate::cli::problem::Problem;
use crate::cli::{Outcome, environment};
use crate::hub::Hub;
use crate::hub::watch::Watch;
use crate::status::overview::{Overview, Overviewer};
use crate::unit::{Roster, authority};

/// How often to look though no file has changed, for the killed and for edits in worktrees.
const RESCAN: Duration = Duration::from_secs(5);
/// How soon a signal is noticed, and the least time between two readings of a ship's screen.
const HEED: Duration = Duration::from_millis(250);
/// The most time between two readings, which a screen that stays the same works up to.
const STILL: Duration = Duration::from_secs(4);

enum News {
    Fleet(Box<Overview>),
    Trouble(String),
    /// The keyboard is not read again until the sender is dropped, since a jump may hand it to tmux.
    Input(Event, SyncSender<()>),
    Hangup,
}

/// The terminal in raw mode and on its other screen, until this is dropped or the program panics.
struct Screen(DefaultTerminal);

pub fn run(cx: &Context) -> Outcome {
    let roster = cx.open()?;
    authority::require_unspawned(&roster.accountable_caller(&cx.env)?, "watch others' mail on the board")?;
    if !std::io::stdout().is_terminal() {
        return Err(Problem::failed("no-terminal", "the board needs a terminal")
            .hint("`fleet missions` prints the ships"));
    }
    let (interrupt, (post, news)) = (cx.catch_interrupt()?, mpsc::sync_channel(1));
    let (hub, keys, screen) = (Hub::at(cx.hub.root().to_owned()), post.clone(), Screen::enter()?);
    // Neither thread has anything to put away, so both simply end with the program.
    std::thread::spawn(move || keep_watch(&hub, &post));
    std::thread::spawn(move || read_keys(&keys));
    show(cx, screen, &news, &interrupt)
}

fn show(cx: &Context, mut screen: Screen, news: &Receiver<News>, interrupt: &Interrupt) -> Outcome {
    let (mut state, colour) = (State::default(), environment::allows_colour());
    let (mut looked, mut pause) = (Instant::now(), Duration::ZERO);
    while !interrupt.came() {
        let watched = state.selected.clone();
        let mut changed = true;
        match news.recv_timeout(HEED) {
            Err(RecvTimeoutError::Timeout) => changed = false,
            Err(RecvTimeoutError::Disconnected) | Ok(News::Hangup) => break,
            Ok(News::Fleet(overview)) => state.update(*overview),
            Ok(News::Trouble(words)) => state.notice = words,
            Ok(News::Input(event, _held)) => {
                match event.as_key_press_event().and_then(|key| state.press(key)) {
                    Some(Request::Quit) => break,
                    Some(Request::Act(action, unit)) => {
                        let done = actions::perform(cx, action, &unit, &mut screen);
                        state.notice = done.unwrap_or_else(|problem| {
                            problem.report.map(|report| report.message).unwrap_or_default()
                        });
                    }
                    Some(Request::Fleet(words, title)) => match (actions::fleet(cx, &words), title) {
                        (Ok(text), Some(title)) => state.mode = state::Mode::Reading { title, text, line: 0 },
                        (Ok(said), None) => state.notice = crate::base::text::commas(said.lines()),
                        (Err(said), _) => state.notice = said,
                    },
                    None => {}
                }
            }
        }
        if watched != state.selected || looked.elapsed() >= pause {
            let text =
                state.ship().map(|ship| actions::peek(Roster::of(&cx.hub), &ship.unit)).unwrap_or_default();
            let moved = text != state.screen;
            (looked, pause) = (Instant::now(), if moved { 2 * HEED } else { (2 * pause).clamp(HEED, STILL) });
            (state.screen, changed) = (text, changed || moved);
        }
        if changed {
            screen.0.draw(|frame| layout::draw(frame, &state, colour)).map_err(Problem::output)?;
        }
    }
    Ok(())
}

fn keep_watch(hub: &Hub, post: &SyncSender<News>) -> Option<()> {
    let (mut overviewer, mut watched, mut watch) =
        (Overviewer::new(Roster::of(hub)), Vec::new(), Watch::arrivals(&[]));
    let mut stirred = true;
    loop {
        let start = Instant::now();
        let overview = hub.ok_or_warn(overviewer.gather(stirred)).unwrap_or_default();
        let (directories, took) = (overviewer.directories(&overview), start.elapsed());
        // What arrived before its directory was watched is found by gathering once more.
        let is_stale = directories != watched || !watch.is_whole();
        stirred = overview.partial || is_stale;
        if is_stale {
            (watch, watched) = (Watch::arrivals(&directories), directories);
        }
        post.send(News::Fleet(Box::new(overview))).ok()?;
        hub.take_warnings().pop().map(|warning| post.send(News::Trouble(warning))).transpose().ok()?;
        if !stirred {
            // However busy the fleet is, watching it takes a fifth of a core at most.
            std::thread::sleep(took * 4);
            while !stirred && start.elapsed() < RESCAN {
                stirred = watch.wait(RESCAN.saturating_sub(start.elapsed()));
            }
        }
    }
}

fn read_keys(post: &SyncSender<News>) -> Option<()> {
    while let Ok(event) = event::read() {
        let (held, done) = mpsc::sync_channel(0);
        post.send(News::Input(event, held)).ok()?;
        let _ = done.recv();
    }
    post.send(News::Hangup).ok()
}

impl Screen {
    fn enter() -> Result<Self, Problem> {
        ratatui::try_init().map(Self).inspect_err(|_| drop(ratatui::try_restore())).map_err(Problem::output)
    }

    /// Gives the terminal to `work`, as it was before the board.
    fn lend<T>(&mut self, work: impl FnOnce() -> T) -> Result<T, Problem> {
        self.0.show_cursor().and_then(|()| ratatui::try_restore()).map_err(Problem::output)?;
        let result = work();
        self.0 = ratatui::try_init().map_err(Problem::output)?;
        Ok(result)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        // A terminal that has gone cannot be put back, and need not be.
        let _ = ratatui::try_restore();
    }
}
