//! What the board shows, and what each key does to that. This is pure.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::fleet::missions::Mission;
use crate::fleet::overview::Overview;
use crate::unit::{Unit, UnitId};

const PAGE: usize = 10;

#[derive(Default)]
pub struct State {
    pub fleet: Overview,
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
}

pub enum Request {
    Quit,
    Act(ShipCommand, Box<Unit>),
}

pub enum ShipCommand {
    Jump,
    Send(String),
    TogglePause,
}

impl State {
    pub fn row(&self) -> Option<usize> {
        self.fleet.ships.iter().position(|ship| Some(&ship.unit.id) == self.selected.as_ref())
    }

    pub fn ship(&self) -> Option<&Mission> {
        self.fleet.ships.get(self.row()?)
    }

    pub fn update(&mut self, fleet: Overview) {
        let before = if self.fleet.partial { None } else { self.row() };
        self.fleet = fleet;
        self.select(before.and(self.row()).or(before).unwrap_or(0));
    }

    pub fn press(&mut self, key: KeyEvent) -> Option<Request> {
        let (row, control) = (self.row().unwrap_or(0), key.modifiers.contains(KeyModifiers::CONTROL));
        let unit = self.ship().map(|ship| Box::new(ship.unit.clone()));
        self.notice.clear();
        match (std::mem::take(&mut self.mode), key.code) {
            (Mode::Writing(..), KeyCode::Esc) => {}
            (Mode::Writing(..), KeyCode::Char('c')) if control => {}
            (Mode::Writing(to, body), KeyCode::Enter) => {
                return Some(Request::Act(ShipCommand::Send(body), to));
            }
            (Mode::Writing(to, mut body), code) => {
                match code {
                    KeyCode::Char('u') if control => body.clear(),
                    KeyCode::Char(c) if !control => body.push(c),
                    KeyCode::Backspace => drop(body.pop()),
                    _ => {}
                }
                self.mode = Mode::Writing(to, body);
            }
            (_, KeyCode::Char('c')) if control => return Some(Request::Quit),
            (Mode::Help, _) | (Mode::Zoomed, KeyCode::Char('z') | KeyCode::Esc) => {}
            (_, KeyCode::Char('q')) => return Some(Request::Quit),
            (_, KeyCode::Char('?')) => self.mode = Mode::Help,
            (_, KeyCode::Char('z')) => self.mode = Mode::Zoomed,
            (_, KeyCode::Char('m')) => self.mode = Mode::Writing(unit?, String::new()),
            (mode, code) => {
                self.mode = mode;
                match code {
                    KeyCode::Enter => return Some(Request::Act(ShipCommand::Jump, unit?)),
                    KeyCode::Char('p') => return Some(Request::Act(ShipCommand::TogglePause, unit?)),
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

    fn select(&mut self, row: usize) {
        let ships = &self.fleet.ships;
        self.selected = ships.get(row).or(ships.last()).map(|ship| ship.unit.id.clone());
    }
}
