//! Gemini CLI.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::LimitKind::{self, Connection, Credit, Overload, Rate, SignIn};
use super::hooks::{HookFile, Need, Shape};
use super::launch::Arguments;
use super::screen::Look;
use super::transcript::ModelReply;
use super::{
    Adapter, Dialect, Event, Examined, Harness, Invocation, Limit, Moment, Obstacle, ObstacleKind, Output,
    Provision, Restraint, Screen, Signature, Site, Tool, ToolUse, Traits, Usage, site,
};
use crate::base::text::quoted;
use crate::hub::files;

pub struct Gemini;

const SETTINGS: &str = ".gemini/settings.json";
const POLICY: &str = "policy.toml";
/// The start of a rule that allows some commands.
const ALLOW: &str = "[[rule]]\ntoolName = \"run_shell_command\"\ndecision = \"allow\"\npriority = 1\n\
    allowRedirection = true\nallowCommandSubstitution = true\n";
/// How a command begins that is made of others. Gemini goes on to judge each of those by itself.
const COMPOUND: &str = r"(for |if |while |until |case |\{ |\(|\w+=[^ ]*(;| &&|\\n))";

const LOOK: Look = Look {
    dialogs: &[
        ("Do you trust the files in this folder?", "asks whether to trust the folder"),
        ("Do you trust the following folders", "asks whether to trust a folder"),
        ("Allow once", "asks for permission"),
        ("● 1.", "asks a question"),
    ],
    working: "esc to cancel",
    // Its spinner is drawn in braille.
    shows_progress: |above| {
        above.iter().take(8).any(|row| row.trim_start().starts_with(|c| ('⠁'..='⣿').contains(&c)))
    },
    rules: &['▄', '▀'],
    prompt: '>',
    placeholders: &["Type your message or @path/to/file"],
};

const TRAITS: Traits = Traits {
    program: "gemini",
    markers: &["GEMINI_CLI", "GEMINI_SESSION_ID"],
    conversation_variable: Some("GEMINI_SESSION_ID"),
    project_variable: Some("GEMINI_PROJECT_DIR"),
    settings_home: Some(("", "GEMINI_CLI_HOME")),
    reset: Some("/clear"),
    trust: "start gemini here and trust the folder; --skip-trust does not load a project's hooks",
    json_output: &["--output-format", "stream-json"],
    acp: Some(Adapter::new("gemini --acp", "gemini-cli")),
    // On a screen it may send the prompt before it has loaded the conversation.
    resumes_printing: true,
    refuses: "So is `NAME=value CMD`: write `export NAME=value; CMD`.",
    ..Traits::NONE
};

/// What its errors hold. It passes on the API's own message, and seldom its status.
const ERRORS: &[(&str, LimitKind)] = &[
    ("daily quota", LimitKind::Usage),
    ("exhausted your capacity", LimitKind::Usage),
    ("credits are depleted", Credit),
    ("exceeded your current quota", Rate),
    ("RESOURCE_EXHAUSTED", Rate),
    ("model is overloaded", Overload),
    ("experiencing high demand", Overload),
    ("fetch failed", Connection),
    ("API key not valid", SignIn),
];

impl Dialect for Gemini {
    fn traits(&self) -> &'static Traits {
        &TRAITS
    }

    fn arguments(&self, to: &Invocation) -> Vec<String> {
        let chooses_a_mode = to.is_given(&["--approval-mode", "--yolo", "-y"]);
        // Naming any policy turns the user's own off, unless that is named too.
        let policies = to.unattended.and(to.folder).map(|folder| {
            [folder.join(POLICY)].into_iter().chain(to.site.user_file(&TRAITS, ".gemini/policies"))
        });
        Arguments::default()
            .each("-m", to.model)
            .words(if to.extra.iter().any(|word| word == "-o") { &[] } else { to.json_output(&TRAITS) })
            .each("--resume", to.resume)
            .each("--approval-mode", (to.unattended.is_some() && !chooses_a_mode).then_some("auto_edit"))
            .each("--policy", policies.into_iter().flatten().map(|path| path.display().to_string()))
            .each(if to.headless { "-p" } else { "-i" }, to.prompt)
            .words(to.extra)
            .0
    }

    /// The priorities are the lowest, so any rule of the user's outweighs these.
    fn provisions(&self, to: &Invocation) -> Vec<Provision> {
        let policy = |programs: Vec<&str>| {
            format!(
                "{ALLOW}commandPrefix = {}\n\n{ALLOW}commandRegex = '{COMPOUND}'\n\n\
                 [[rule]]\ntoolName = [\"run_shell_command\", \"web_fetch\", \"ask_user\", \"enter_plan_mode\"]\n\
                 decision = \"deny\"\npriority = 0\ndenyMessage = {}\n",
                Value::from(programs),
                Value::from("Nobody is here to ask. Your brief says what you may run."),
            )
        };
        to.allowed_programs().map(|programs| Provision::File(POLICY, policy(programs))).into_iter().collect()
    }

    /// Its own sandbox is a container, in which there is no hub.
    fn restraint(&self) -> Option<Restraint> {
        Some(Restraint::Rules)
    }

    fn examine(&self, to: &Invocation) -> Examined {
        let found = obstacles(to).unwrap_or_default();
        // It is slow to start, so it is asked only now whether it is the program that those files are for.
        let is_itself = || {
            let version = site::probe(&TRAITS, |gemini| gemini.arg("--version").text().ok());
            version.is_some_and(|text| text.starts_with(char::is_numeric) && text.contains('.'))
        };
        let own =
            to.site.user_file(&TRAITS, SETTINGS).and_then(|file| site::settings(&file)).unwrap_or_default();
        Examined {
            obstacles: if !found.is_empty() && is_itself() { found } else { Vec::new() },
            account: own["security"]["auth"]["selectedType"]
                .as_str()
                .map(|method| format!("its {method} sign-in")),
        }
    }

    fn hook_file(&self) -> Option<HookFile> {
        Some(HookFile {
            harness: Harness::Gemini,
            project: SETTINGS,
            user: SETTINGS,
            // Gemini counts in milliseconds.
            shape: Shape::Nested { timeout: |_| 10_000 },
            events: &[
                ("SessionStart", Need::Mail),
                ("BeforeAgent", Need::Mail),
                ("BeforeTool", Need::Oversight),
                ("AfterTool", Need::Mail),
                ("Notification", Need::Mail),
                ("AfterAgent", Need::Mail),
                ("PreCompress", Need::Mail),
                ("SessionEnd", Need::Mail),
            ],
            rewakes: false,
        })
    }

    fn signature(&self, payload: &Value) -> Signature {
        let in_its_home = payload["transcript_path"].as_str().is_some_and(|path| path.contains("/.gemini/"));
        if in_its_home || payload.get("timestamp").is_some() { Signature::Likely } else { Signature::Absent }
    }

    fn event(&self, payload: &Value) -> Option<Event> {
        let tool = || tool(&payload["tool_name"], &payload["tool_input"]);
        let moment = match payload["hook_event_name"].as_str()? {
            "BeforeAgent" => Moment::Prompt,
            "BeforeTool" => Moment::BeforeTool(tool()),
            "AfterTool" => Moment::AfterTool(tool()),
            "Notification" if payload["notification_type"] == "ToolPermission" => {
                let command = payload["details"]["command"].as_str();
                Moment::Permission(command.map_or_else(tool, |command| Tool::Shell(command.to_owned())))
            }
            "AfterAgent" => Moment::stop(payload),
            // No start event follows a compression, and `auto` fires before every model call.
            "PreCompress" if payload["trigger"] == "manual" => {
                Moment::Start { cleared: false, mid_turn: true }
            }
            name => Moment::common(name, payload)?,
        };
        let unheard =
            matches!(moment, Moment::Start { cleared: true, .. } | Moment::Start { mid_turn: true, .. });
        let mut event = Event::common(payload, moment);
        if let Some(used) = &mut event.used {
            read_outcome(&payload["tool_response"], used);
        }
        Some(Event { heard: event.heard && !unheard, ..event })
    }

    fn output(&self, line: &Value) -> Vec<Output> {
        let error = &line["error"]["message"];
        match line["type"].as_str().unwrap_or_default() {
            "message" if line["role"] == "assistant" => line["content"]
                .as_str()
                .map(|piece| Output::Words(piece.to_owned()))
                .into_iter()
                .collect::<Vec<_>>(),
            "tool_use" => vec![Output::Call(tool(&line["tool_name"], &line["parameters"]))],
            "tool_result" => {
                let refused = (line["error"]["type"] == "policy_violation").then_some(Output::Refused(None));
                Output::result(&line["output"])
                    .or_else(|| Output::result(error))
                    .into_iter()
                    .chain(refused)
                    .collect()
            }
            "error" => Output::notice(&line["message"]).into_iter().collect::<Vec<_>>(),
            "result" => {
                let limit = error.as_str().and_then(failure).map(|kind| Output::Limit(kind.into()));
                Output::notice(error).into_iter().chain(limit).chain(whole_run(&line["stats"])).collect()
            }
            _ => Vec::new(),
        }
    }

    fn conversation<'l>(&self, line: &'l Value) -> Option<&'l str> {
        line["session_id"].as_str()
    }

    fn model_reply(&self, line: &Value) -> Option<ModelReply> {
        let tokens = line.get("tokens").filter(|tokens| tokens.is_object())?;
        let (input, output) = ([&tokens["input"], &tokens["tool"]], [&tokens["output"], &tokens["thoughts"]]);
        let model = line["model"].as_str().map(str::to_owned);
        let usage = Usage { model, ..Usage::counted(&input, &tokens["cached"], &output) };
        Some(ModelReply { key: line["id"].as_str()?.to_owned(), usage, window: Some(1 << 20) })
    }

    fn printed_limit(&self, line: &str) -> Option<LimitKind> {
        let openings = ["An unexpected critical error occurred:", "[API Error: "];
        openings.into_iter().find_map(|opening| failure(line.strip_prefix(opening)?))
    }

    fn shown_limit(&self, row: &str) -> Option<LimitKind> {
        // A quota is a dialog, which asks whether to keep trying.
        if row.starts_with("│ Usage limit reached for ") {
            return Some(LimitKind::Usage);
        }
        self.printed_limit(row.strip_prefix('✕')?.trim_start())
    }

    fn acp_limit(&self, message: &str, _: &Value, _: &Value) -> Option<Limit> {
        failure(message).map(Limit::from)
    }

    fn screen(&self, text: &str) -> Screen {
        // Past prompts are drawn like the input box, so one above a dialog could pass for it.
        let open_dialog =
            text.trim_end().lines().last().is_some_and(|line| line.trim_start().starts_with('╰'));
        if open_dialog {
            return LOOK.read(text.rsplit('▀').next().unwrap_or(text));
        }
        LOOK.read(ruled(text).as_deref().unwrap_or(text))
    }
}

/// `None` where its settings cannot be told, as when an administrator's or an editor's may overrule them.
fn obstacles(to: &Invocation) -> Option<Vec<Obstacle>> {
    let site = &to.site;
    let overruling =
        ["GEMINI_CLI_SYSTEM_SETTINGS_PATH", "GEMINI_CLI_SYSTEM_DEFAULTS_PATH", "GEMINI_CLI_IDE_SERVER_PORT"];
    let is_managed = ["/etc/gemini-cli", "/Library/Application Support/GeminiCli"]
        .iter()
        .any(|dir| Path::new(dir).exists());
    if is_managed || site.has_any(&overruling) {
        return None;
    }
    let own = site::settings(&site.user_file(&TRAITS, SETTINGS)?)?;
    let project = site::settings(&site.repository.join(SETTINGS))?;
    let has_method =
        [&own, &project].iter().any(|settings| settings["security"]["auth"]["selectedType"].is_string());
    let sign_in = match (has_method, may_have_a_key(site)) {
        (false, false) => Some(ObstacleKind::SignIn),
        (false, true) if !to.headless => Some(ObstacleKind::FirstRun),
        _ => None,
    };
    let is_waived = own["security"]["folderTrust"]["enabled"] == false
        || to.is_given(&["--skip-trust"])
        || site.variable("GEMINI_CLI_TRUST_WORKSPACE").is_some_and(|value| value == Path::new("true"));
    // Its trust goes by folder, so it is the folder of all the worktrees that needs it.
    let parent = quoted(&site.directory.parent()?.to_string_lossy());
    let trust = (!is_waived && trusts(site) == Some(false)).then(|| {
        ObstacleKind::Trust
            .fixed_by(format!("mkdir -p {parent} && cd {parent} && gemini, and trust that folder"))
    });
    Some(
        sign_in
            .map(|kind| kind.fixed_by("gemini, and choose how to sign in"))
            .into_iter()
            .chain(trust)
            .collect(),
    )
}

fn may_have_a_key(site: &Site) -> bool {
    let variables = [
        "GEMINI_API_KEY",
        "GOOGLE_GENAI_USE_GCA",
        "GOOGLE_GENAI_USE_VERTEXAI",
        "GOOGLE_GEMINI_BASE_URL",
        "CLOUD_SHELL",
        "GEMINI_CLI_USE_COMPUTE_ADC",
    ];
    let folders = site.repository.ancestors().map(Path::to_owned).chain(site.user_file(&TRAITS, ""));
    site.has_any(&variables)
        || folders.flat_map(|dir| [dir.join(".env"), dir.join(".gemini/.env")]).any(|file| file.exists())
}

/// The longest rule that covers the directory decides.
fn trusts(site: &Site) -> Option<bool> {
    let usual = || site.user_file(&TRAITS, ".gemini/trustedFolders.json");
    let rules = site::settings(&site.variable("GEMINI_CLI_TRUSTED_FOLDERS_PATH").or_else(usual)?)?;
    let covers = |(path, level): &(&String, &Value)| {
        let mut folder = PathBuf::from(path);
        if *level == "TRUST_PARENT" {
            folder.pop();
        }
        site.directory.starts_with(files::resolved(&folder))
    };
    let rule = rules.as_object().into_iter().flatten().filter(covers).max_by_key(|(path, _)| path.len());
    Some(rule.is_some_and(|(_, level)| level != "DO_NOT_TRUST"))
}

fn tool(name: &Value, input: &Value) -> Tool {
    Tool::classify(name, input, &["run_shell_command"], &["replace", "write_file"])
}

fn failure(message: &str) -> Option<LimitKind> {
    LimitKind::by_phrase(message, ERRORS).or_else(|| LimitKind::by_status_after(message, "(Status: "))
}

/// One report for each model. Its thoughts are in the total, and not in the output.
fn whole_run(stats: &Value) -> Vec<Output> {
    let of = |model: Option<&String>, used: &Value| {
        let counted = Usage::counted(&[&used["input_tokens"]], &used["cached"], &[&used["output_tokens"]]);
        let rest = used["total_tokens"]
            .as_u64()
            .zip(counted.input_tokens)
            .map(|(all, input)| all.saturating_sub(input));
        Output::Usage(Usage {
            output_tokens: counted.output_tokens.max(rest),
            model: model.cloned(),
            ..counted
        })
    };
    match stats["models"].as_object().filter(|models| !models.is_empty()) {
        Some(models) => models.iter().map(|(model, used)| of(Some(model), used)).collect(),
        None => vec![of(None, stats)],
    }
}

/// A command's output is followed by lines of Gemini's own, with an exit code only if that is not 0.
fn read_outcome(response: &Value, used: &mut ToolUse) {
    let Some(text) = response["llmContent"].as_str() else { return };
    used.result = text.to_owned();
    let Some((before, _)) = text.rsplit_once("\nProcess Group PGID: ") else { return };
    used.exit = match before.lines().next_back().and_then(|line| line.split_once(": ")) {
        Some(("Exit Code", code)) => code.parse().ok(),
        Some(("Signal" | "Background PIDs", _)) => None,
        _ => (used.args["is_background"] != true).then_some(0),
    };
}

/// Without true colour the input box has blank lines for edges. This draws them in, for a box that
/// follows the rule under the conversation.
fn ruled(text: &str) -> Option<String> {
    let mut lines: Vec<&str> = text.lines().map(str::trim).collect();
    let rule = lines.iter().rposition(|line| line.starts_with("──────────"))?;
    let top = rule
        + lines[rule..].windows(2).position(|pair| pair[0].is_empty() && pair[1].starts_with(LOOK.prompt))?;
    // A draft may have blank lines of its own, so the edge is the last one above the footer.
    let footer = lines.iter().rposition(|line| !line.is_empty())?;
    let bottom = lines[..footer].iter().rposition(|line| line.is_empty()).filter(|bottom| *bottom > top)?;
    (lines[top], lines[bottom]) = ("▄▄▄▄▄▄▄▄▄▄", "▀▀▀▀▀▀▀▀▀▀");
    Some(lines.join("\n"))
}
