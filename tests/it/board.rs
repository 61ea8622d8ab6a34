//! `fleet board`, in a real terminal.

use crate::support::{World, until};

/// The board, in a tmux server of its own. The terminal's settings are kept from before and after it.
struct Board<'w>(&'w World);

impl<'w> Board<'w> {
    fn open(w: &'w World, width: usize) -> Self {
        let script = "stty -g >../before; sh -c 'echo $$ >../pid; exec fleet board'; stty -g >../after; echo THE END; exec cat";
        w.cmd(&format!("tmux -L board new-session -d -x {width} -y 30"))
            .arg(format!("unset TMUX TMUX_PANE; {script}"))
            .ok();
        Self(w)
    }

    fn press(&self, keys: &str) {
        self.0.tmux(&format!("-L board send-keys {keys}"));
    }

    #[track_caller]
    fn shows(&self, text: &str) -> String {
        let screen = || self.0.tmux("-L board capture-pane -p");
        until(text, || screen().contains(text));
        screen()
    }
}

#[test]
fn it_follows_the_hub_and_its_keys_reach_the_chosen_ship() {
    let w = World::new();
    let board = Board::open(&w, 60);
    board.shows("None yet");
    w.spawning("ada", "echo ada is here; exec sleep 600").ok();
    board.shows("ada is here");
    w.spawn("bo", "printf 'bo \\033]2;title\\007broke'; sleep 1; exit 4");
    let screen = board.shows("exited with code 4");
    assert!(screen.find("  bo ") < screen.find("▸ ada") && screen.contains("1 waiting for you"), "{screen}");

    board.press("m 'quit? no' Enter");
    board.shows("council → ada │ quit? no");
    assert_eq!(w.bodies("ada", ""), ["quit? no"]);
    board.press("p");
    board.shows("ada paused");
    board.press("k");
    board.shows("Screen of bo");
    board.press("Enter");
    board.shows("bo has no pane");
    board.press("?");
    board.shows("pause or resume it");
    board.press("x j Enter");
    until("tmux to be attached", || !w.tmux("list-clients").is_empty());
    w.tmux("detach-client -s legion");
    board.shows("jumped to ada");

    w.register(&["rev"]);
    w.cmd("legion team form --member ada=developer --member rev=reviewer --plan -")
        .stdin("[{id: T1, title: t}]")
        .ok();
    w.cmd("legion task claim T1").by("ada").ok();
    board.shows("in_progress   1  T1 (unverified)");
}

#[test]
fn the_terminal_is_put_back_however_it_ends() {
    for end in ["q", "C-c", "-TERM", "-HUP", "-QUIT"] {
        let w = World::new();
        let board = Board::open(&w, 80);
        board.shows("0 ships");
        if end.starts_with('-') {
            drop(w.sh(&format!("kill {end} $(cat ../pid)")))
        } else {
            board.press(end)
        }
        assert_eq!(board.shows("THE END"), "THE END", "{end}");
        assert_eq!(w.tmux("-L board display -p '#{alternate_on} #{cursor_flag}'"), "0 1");
        w.sh("cmp ../before ../after");
    }
    World::new().cmd("fleet board").fails(1, "no-terminal");
}

#[test]
fn its_keys_steer_a_run() {
    use crate::runs::{PASS, WORK};
    let developer = format!(
        "echo draft >draft-$LEGION_TASK; touch $HOME/at; [ $LEGION_TASK != T2 ] || exit 1
        until [ -e $HOME/go ]; do sleep 0.05; done; {WORK}"
    );
    let w = World::planned(&developer, PASS, "tasks: [{id: T1, title: First}]");
    w.configure("");
    let mut dispatcher = w.running_in_tmux("");
    w.await_file("at");
    let board = Board::open(&w, 100);
    board.shows("1 ship");
    board.press("d");
    board.shows("+draft");
    board.press("q r");
    board.shows("0 of 1 task landed");
    board.press("q t 'Be brief' Enter");
    until("the order", || w.team_log().contains("Be brief"));
    board.press("a Second Enter");
    board.shows("did not submit");
    until("the question", || w.cmd("fleet needs").json()[0]["kind"] == "ruling");
    board.shows("blocked");
    board.press("n n Enter");
    board.shows("deferred");
    dispatcher.kill().unwrap();
    dispatcher.wait().unwrap();
    board.shows("fleet run --resume");
    board.press("s C-u all Enter");
    until("the stop", || w.cmd("fleet report").json()["tasks"][0]["outcome"] == "stopped");
}
