//! What the board shows, and what each key does to that. This is pure.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::base::text::clip;
use crate::status::missions::Mission;
use crate::status::needs::Kind;
use crate::status::overview::Overview;
use crate::unit::{Unit, UnitId};

const PAGE: usize = 10;

#[derive(Default)]
pub struct State {
    pub fleet: Overview,
    /// Whether all ships have once been listed. Until then the selection stays on the first.
    pub is_filled: bool,
    /// By id, so that a key never lands on another ship that has taken its row.
    pub selected: Option<UnitId>,
    /// What that ship shows.
    pub screen: String,
    pub mode: Mode,
    /// How the last request went.
    pub notice: String,
}

#[derive(Default)]
pub enum Mode {
    #[default]
    Watching,
    /// The selected ship's screen has all the room.
    Zoomed,
    Help,
    Writing(Box<Unit>, String),
    /// The last word of one of our commands is being typed.
    Asking(Prompt, String),
    /// A diff or the report has all the room, from this line on.
    Reading {
        title: String,
        text: String,
        line: usize,
    },
}

pub enum Request {
    Quit,
    Act(ShipCommand, Box<Unit>),
    /// Run `fleet` with these arguments. With a title, what it prints is for reading.
    Fleet(Vec<String>, Option<String>),
}

/// A command that waits for its last word.
pub struct Prompt {
    pub label: String,
    words: Vec<String>,
}

impl Prompt {
    fn finish(mut self, text: String) -> Request {
        match (self.words.first().map(String::as_str), text.trim()) {
            (Some("decide"), "y") => self.words.push("--approve".into()),
            (Some("decide"), "n") => self.words.push("--deny".into()),
            (Some("decide"), answer) => self.words.push(format!("--answer={answer}")),
            (Some("stop"), "all") => {}
            (_, text) => self.words.extend(["--".into(), text.to_owned()]),
        }
        Request::Fleet(self.words, None)
    }
}

pub enum ShipCommand {
    Jump,
    Send(String),
    TogglePause,
    ToggleTaken,
}

impl State {
    pub fn row(&self) -> Option<usize> {
        self.fleet.ships.iter().position(|ship| Some(&ship.unit.id) == self.selected.as_ref())
    }

    pub fn ship(&self) -> Option<&Mission> {
        self.fleet.ships.get(self.row()?)
    }

    pub fn update(&mut self, fleet: Overview) {
        let before = self.row().filter(|_| self.is_filled);
        self.is_filled |= !fleet.partial;
        self.fleet = fleet;
        self.select(before.and(self.row()).or(before).unwrap_or(0));
    }

    pub fn press(&mut self, key: KeyEvent) -> Option<Request> {
        let (row, control) = (self.row().unwrap_or(0), key.modifiers.contains(KeyModifiers::CONTROL));
        let unit = self.ship().map(|ship| Box::new(ship.unit.clone()));
        self.notice.clear();
        match (std::mem::take(&mut self.mode), key.code) {
            (Mode::Writing(..) | Mode::Asking(..), KeyCode::Esc) => {}
            (Mode::Writing(..) | Mode::Asking(..), KeyCode::Char('c')) if control => {}
            (Mode::Writing(to, body), KeyCode::Enter) => {
                return Some(Request::Act(ShipCommand::Send(body), to));
            }
            (Mode::Asking(prompt, text), KeyCode::Enter) => return Some(prompt.finish(text)),
            (Mode::Writing(to, body), code) => self.mode = Mode::Writing(to, edited(body, code, control)),
            (Mode::Asking(prompt, text), code) => {
                self.mode = Mode::Asking(prompt, edited(text, code, control))
            }
            (Mode::Reading { title, text, line }, code) if !control => {
                let line = match code {
                    KeyCode::Down | KeyCode::Char('j') => line + 1,
                    KeyCode::Up | KeyCode::Char('k') => line.saturating_sub(1),
                    KeyCode::PageDown | KeyCode::Char(' ') => line + PAGE,
                    KeyCode::PageUp => line.saturating_sub(PAGE),
                    _ => return None,
                };
                self.mode =
                    Mode::Reading { title, line: line.min(text.lines().count().saturating_sub(1)), text };
            }
            (_, KeyCode::Char('c')) if control => return Some(Request::Quit),
            (Mode::Help, _) | (Mode::Zoomed, KeyCode::Char('z') | KeyCode::Esc) => {}
            (_, KeyCode::Char('q')) => return Some(Request::Quit),
            (_, KeyCode::Char('?')) => self.mode = Mode::Help,
            (_, KeyCode::Char('z')) => self.mode = Mode::Zoomed,
            (_, KeyCode::Char('m')) => self.mode = Mode::Writing(unit?, String::new()),
            (_, KeyCode::Char(key @ ('t' | 'a' | 's' | 'x' | 'u' | 'n' | 'd' | 'r'))) => {
                return self.steer(key);
            }
            (mode, code) => {
                self.mode = mode;
                match code {
                    KeyCode::Enter => return Some(Request::Act(ShipCommand::Jump, unit?)),
                    KeyCode::Char('p') => return Some(Request::Act(ShipCommand::TogglePause, unit?)),
                    KeyCode::Char('h') => return Some(Request::Act(ShipCommand::ToggleTaken, unit?)),
                    KeyCode::Down | KeyCode::Char('j') => self.select(row + 1),
                    KeyCode::Up | KeyCode::Char('k') => self.select(row.saturating_sub(1)),
                    KeyCode::PageDown => self.select(row + PAGE),
                    KeyCode::PageUp => self.select(row.saturating_sub(PAGE)),
                    KeyCode::Home | KeyCode::Char('g') => self.select(0),
                    KeyCode::End | KeyCode::Char('G') => self.select(usize::MAX),
                    _ => {}
                }
            }
        }
        None
    }

    /// The keys that stand for a command on the selected ship's task, or on its run. A command that changes
    /// something waits for Enter.
    fn steer(&mut self, key: char) -> Option<Request> {
        let of_ship = |team: &'_ crate::team::Team| {
            Some((team.id().to_string(), team.task_of(self.selected.as_ref()?)?.id().to_string()))
        };
        let (team, task) = self.fleet.teams.iter().find_map(of_ship).unzip();
        let command = |words: &[&str]| {
            words
                .iter()
                .map(|word| (*word).to_owned())
                .chain(team.iter().map(|team| format!("--team={team}")))
                .collect::<Vec<_>>()
        };
        let own = task.clone().unwrap_or_default();
        let (label, words, text) = match key {
            'd' => {
                return Some(Request::Fleet(
                    command(&["diff", &task?]),
                    Some(format!("The change of {own}")),
                ));
            }
            'r' => {
                return Some(Request::Fleet(
                    command(&["report", "--format=table"]),
                    Some("The report".into()),
                ));
            }
            't' => (format!("order for {own}"), command(&["tell", &task?]), String::new()),
            'a' => ("title of the new task".into(), command(&["add"]), String::new()),
            's' => ("stop which task, or all".into(), command(&["stop"]), own),
            'x' => ("cancel which task".into(), command(&["cancel"]), own),
            'u' => ("undo which task".into(), command(&["undo"]), String::new()),
            _ => {
                let mut open = self.fleet.questions.iter().filter(|need| need.kind != Kind::Team);
                let need = open.clone().find(|need| need.holds.first() == task.as_ref()).or(open.next())?;
                (
                    format!("{} (y, n or words)", clip(&need.question, 40)),
                    vec!["decide".into(), need.id.clone()],
                    String::new(),
                )
            }
        };
        self.mode = Mode::Asking(Prompt { label, words }, text);
        None
    }

    fn select(&mut self, row: usize) {
        let ships = &self.fleet.ships;
        self.selected = ships.get(row).or(ships.last()).map(|ship| ship.unit.id.clone());
    }
}

fn edited(mut text: String, code: KeyCode, control: bool) -> String {
    match code {
        KeyCode::Char('u') if control => text.clear(),
        KeyCode::Char(c) if !control => text.push(c),
        KeyCode::Backspace => drop(text.pop()),
        _ => {}
    }
    text
}
