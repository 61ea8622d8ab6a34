//! `fleet demo`: the main job, through the real commands, in a place that is thrown away.

mod stage;

use serde_json::json;
use stage::Stage;

use crate::base::name::Word;
use crate::cli::output::View;
use crate::cli::{Context, Outcome, Problem, args};
use crate::mux::Mux;

const PLAN: &str = include_str!("shop/plan.yaml");

const SHOP: [(&str, &str); 6] = [
    ("plan.yaml", PLAN),
    ("developer.sh", include_str!("shop/developer.sh")),
    ("reviewer.sh", include_str!("shop/reviewer.sh")),
    ("test.sh", include_str!("shop/test.sh")),
    ("show.sh", "echo \"$1\"\n"),
    ("tests/show.sh", "expect 5 \"$(sh show.sh 5)\"\n"),
];

/// What the run should catch, and the words by which the team's log shows that it did.
const CATCHES: [(&str, &str); 3] =
    [("refused", "error: the check"), ("sentBack", "reviewed: block"), ("held", "was held at landing")];

#[derive(clap::Args)]
pub struct Demo {
    /// Where the scripted workers run
    #[arg(long, default_value = "headless", ignore_case = true, value_parser = args::word::<Mux>())]
    mux: Mux,
}

impl Demo {
    pub fn run(self, cx: &Context) -> Outcome {
        let stage = Stage::new(cx)?;
        for (name, text) in SHOP.iter() {
            stage.write(name, text)?;
        }
        stage.quietly(&["git", "init", "--quiet", "--initial-branch=main"])?;
        stage.quietly(&["git", "add", "--all"])?;
        stage.quietly(&["git", "commit", "--quiet", "--message=Open the shop"])?;

        stage.narrate("A small shop with tests, and a plan. Scripts stand in for the agents.")?;
        stage.show(&["cat", "plan.yaml"])?;
        stage.show(&["fleet", "run", "plan.yaml", "--mux", self.mux.word()])?;
        stage.narrate("All three are on main, whose checks never failed.")?;
        stage.show(&["git", "log", "--first-parent", "--format=%s"])?;
        stage.quietly(&["sh", "test.sh"])?;

        let team = stage.json(&["legion", "team", "list"])?[0].clone();
        let log =
            stage.json(&["legion", "team", "log", team["id"].as_str().unwrap_or_default()])?.to_string();
        drop(stage);
        let mut json =
            json!({"mux": self.mux, "status": team["status"], "landed": log.matches(" landed on ").count()});
        for (name, words) in CATCHES {
            match log.matches(words).count() {
                0 => {
                    return Err(Problem::failed("demo-failed", format!("the team's log has no \"{words}\"")));
                }
                times => json[name] = times.into(),
            }
        }
        let summary = "\nOne false \"done\" was refused, one review sent work back, and two branches that passed alone\n\
                       but failed together were caught. The scratch repository and hub are removed.";
        cx.show(View::text(json, summary.to_owned()))
    }
}
