//! Codex.

mod recorded;

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::LimitKind::{self, Connection, Credit, Overload, Rate, SignIn};
use super::hooks::{HookFile, Need, Scope, Shape};
use super::launch::Arguments;
use super::recording::{OpenCalls, Payload};
use super::screen::Look;
use super::transcript::{self, ModelReply};
use super::{
    Adapter, Dialect, Event, Examined, Harness, Invocation, Limit, Moment, ObstacleKind, Output, Restraint,
    Screen, Signature, Site, Tool, Traits, Usage, site,
};
use crate::base::process::exec::Exec;
use crate::base::text::quoted;
use crate::hub::files;

pub struct Codex;

const WORKSPACE: &str = "workspace-write";
/// What in git's store no agent may change: what git would run or obey, and the other checkouts' own state.
const GUARDED: [&str; 8] =
    ["hooks", "config", "config.worktree", "info", "modules", "worktrees", "HEAD", "index"];

const HOOKS: HookFile = HookFile {
    harness: Harness::Codex,
    project: ".codex/hooks.json",
    user: ".codex/hooks.json",
    shape: Shape::Nested { timeout },
    events: &[
        ("SessionStart", Need::Mail),
        ("UserPromptSubmit", Need::Mail),
        ("PreToolUse", Need::Oversight),
        ("PermissionRequest", Need::Mail),
        ("PostToolUse", Need::Mail),
        ("Stop", Need::Mail),
        ("Interrupt", Need::Mail),
        ("SessionEnd", Need::Mail),
    ],
    rewakes: false,
};

const LOOK: Look = Look {
    dialogs: &[
        ("Trust this folder?", "asks whether to trust the folder"),
        ("Hooks need review", "asks whether to trust the hooks"),
        ("Would you like to", "asks for permission"),
        ("enter to confirm", "asks a question"),
    ],
    working: "esc to interrupt",
    shows_progress,
    rules: &['─'],
    prompt: '›',
    placeholders: &["Ask Codex to do anything"],
};

const TRAITS: Traits = Traits {
    program: "codex",
    markers: &["CODEX_THREAD_ID", "CODEX_SESSION_ID"],
    conversation_variable: Some("CODEX_THREAD_ID"),
    settings_home: Some((".codex", "CODEX_HOME")),
    reset: Some("/clear"),
    trust: "start codex here, trust the folder and the hooks when it asks, and send a prompt",
    grants_directory: Some("--add-dir"),
    json_output: &["--json"],
    acp: Some(Adapter {
        asking_mode: Some(("agent", "workspace-write")),
        ..Adapter::new("codex-acp", "@agentclientprotocol/codex-acp")
    }),
    resumes_printing: true,
    resumes_on_screen: true,
    takes_effort: true,
    takes_instructions: true,
    takes_hooks: true,
    shares_a_daemon: true,
    repeats_hooks: true,
    ..Traits::NONE
};

/// How its own errors begin. Its JSON output has only these words, and no code.
const ERRORS: &[(&str, LimitKind)] = &[
    ("You’ve hit your usage limit", LimitKind::Usage),
    ("You've hit your usage limit", LimitKind::Usage),
    ("Quota exceeded. Check your plan", Credit),
    ("Your workspace is out of credits", Credit),
    ("You hit your spend cap", Credit),
    ("To use Codex with your ChatGPT plan", Credit),
    ("Your authentication session could not be refreshed", SignIn),
    ("Selected model is at capacity", Overload),
    ("We're currently experiencing high demand", Overload),
    ("stream disconnected before completion", Connection),
    ("Connection failed:", Connection),
    ("Your access token could not be refreshed", SignIn),
];

impl Dialect for Codex {
    fn traits(&self) -> &'static Traits {
        &TRAITS
    }

    fn arguments(&self, to: &Invocation) -> Vec<String> {
        let set = |key: &str, text: Option<&str>| text.map(|text| format!("{key}={}", Value::from(text)));
        let (sandbox, extra) = sandbox(to);
        Arguments::default()
            .words(["--no-daemon"])
            .words(to.headless.then_some("exec"))
            .words(to.json_output(&TRAITS))
            .each("-m", to.model)
            .each("-c", set("model_reasoning_effort", to.effort))
            .each("-c", set("developer_instructions", to.instructions))
            .each("-c", shell_settings(to.identity).iter().map(|(key, value)| format!("{key}={value}")))
            .each("-c", hook_settings())
            .each("-c", to.unattended.and(Some("approval_policy=never")))
            .words(sandbox)
            .each("--add-dir", to.writable.iter().map(|dir| dir.display()))
            .words(extra)
            .each("resume", to.resume)
            .words(to.prompt)
            .0
    }

    fn adapter_variables(&self, identity: &[(String, String)]) -> Vec<(&'static str, String)> {
        vec![("CODEX_CONFIG", Value::from(shell_settings(identity)).to_string())]
    }

    fn restraint(&self) -> Option<Restraint> {
        Some(Restraint::Sandbox)
    }

    fn examine(&self, to: &Invocation) -> Examined {
        // These choose settings that its server cannot be given.
        let unaskable = ["-p", "--profile", "--oss", "--remote", "--cloud", "--ignore-user-config"];
        let asked = if to.is_given(&unaskable) { None } else { site::probe(&TRAITS, |codex| ask(codex, to)) };
        let Some([account, hooks]) = asked else { return Examined::default() };
        let signed_out = account["requiresOpenaiAuth"] == true
            && account["account"].is_null()
            && !to.site.has_any(&["CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "OPENAI_API_KEY"]);
        let is_unreviewed = |hook: &&Value| {
            hook["enabled"] == true
                && (hook["trustStatus"] == "untrusted" || hook["trustStatus"] == "modified")
        };
        let mut unreviewed = hooks["data"][0]["hooks"].as_array().into_iter().flatten().filter(is_unreviewed);
        let review = match to.headless {
            _ if to.is_given(&["--dangerously-bypass-hook-trust"]) => None,
            true => {
                unreviewed.any(|hook| hook["source"] == "sessionFlags").then_some(ObstacleKind::HooksSkipped)
            }
            false => unreviewed.next().and(Some(ObstacleKind::HookReview)),
        };
        // Our hooks are on its command line, so only a Codex that we start can be asked about them.
        let fix = format!(
            "legion spawn --harness codex --handle first-run --cwd {}; fleet jump first-run, answer it, and quit",
            quoted(&to.site.repository.to_string_lossy())
        );
        let dialogs = lacks_trust(to).then_some(ObstacleKind::Trust).into_iter().chain(review);
        let sign_in = signed_out.then(|| ObstacleKind::SignIn.fixed_by("codex login"));
        let account = match account["account"]["type"].as_str() {
            _ if to.headless && to.site.has_any(&["CODEX_API_KEY"]) => Some("the API key from CODEX_API_KEY"),
            Some("chatgpt") => Some("your ChatGPT plan"),
            Some("apiKey") => Some("the API key that it is signed in with"),
            _ => None,
        };
        let obstacles = sign_in.into_iter().chain(dialogs.map(|kind| kind.fixed_by(&fix))).collect();
        Examined { obstacles, account: account.map(str::to_owned) }
    }

    fn hook_file(&self) -> Option<HookFile> {
        Some(HOOKS)
    }

    fn advice(&self, hub: &str) -> Option<String> {
        Some(format!(
            "Codex will ask you to review the hooks. Its sandbox must be able to write the hub, so start it with\n    \
             codex --no-daemon --add-dir {}\n  or add to ~/.codex/config.toml\n    [sandbox_workspace_write]\n    writable_roots = [{}]",
            quoted(hub),
            Value::from(hub),
        ))
    }

    fn signature(&self, payload: &Value) -> Signature {
        let rollout = payload["transcript_path"].as_str().is_some_and(|path| path.contains("/rollout-"));
        if rollout || payload.get("turn_id").is_some() { Signature::Plain } else { Signature::Absent }
    }

    fn event(&self, payload: &Value) -> Option<Event> {
        let moment = match payload["hook_event_name"].as_str()? {
            "UserPromptSubmit" => Moment::Prompt,
            "PreToolUse" => Moment::BeforeTool(tool(payload)),
            "PostToolUse" => Moment::AfterTool(tool(payload)),
            "PermissionRequest" => Moment::Permission(tool(payload)),
            "Stop" => Moment::stop(payload),
            "Interrupt" => Moment::Interrupt,
            name => Moment::common(name, payload)?,
        };
        Some(Event::common(payload, moment))
    }

    /// The payload has none, but the transcript does by the time that the hook runs.
    fn exit_code(&self, event: &Event) -> Option<i32> {
        let call = event.call.as_deref()?;
        transcript::latest(event.transcript.as_ref()?, call, |line| {
            let item = &line["payload"]["item"];
            if item["id"] == call { item["exit_code"].as_i64()?.try_into().ok() } else { None }
        })
    }

    fn output(&self, line: &Value) -> Vec<Output> {
        let item = &line["item"];
        let paths =
            || item["changes"].as_array().into_iter().flatten().filter_map(|change| change["path"].as_str());
        match (line["type"].as_str().unwrap_or_default(), item["type"].as_str().unwrap_or_default()) {
            ("item.completed", "agent_message") => Output::message(&item["text"]),
            ("item.started", "command_execution") => {
                item["command"].as_str().map(|line| Output::Call(Tool::Shell(line.into())))
            }
            ("item.completed", "command_execution") => Output::result(&item["aggregated_output"]),
            ("item.completed", "file_change") => {
                Some(Output::Call(Tool::Edit(paths().map(str::to_owned).collect())))
            }
            ("item.completed", "error") => Output::notice(&item["message"]),
            ("item.started", kind @ ("mcp_tool_call" | "web_search")) => {
                Some(Output::Call(Tool::Other(item["tool"].as_str().unwrap_or(kind).into())))
            }
            ("error", _) => Output::notice(&line["message"]),
            ("turn.failed", _) => {
                line["error"]["message"].as_str().and_then(failure).map(|kind| Output::Limit(kind.into()))
            }
            ("turn.completed", _) => Some(Output::Total(tokens(&line["usage"]))),
            _ => None,
        }
        .into_iter()
        .collect()
    }

    fn conversation<'l>(&self, line: &'l Value) -> Option<&'l str> {
        line["thread_id"].as_str()
    }

    fn model_reply(&self, line: &Value) -> Option<ModelReply> {
        let info = &line["payload"]["info"];
        Some(ModelReply {
            key: info["total_token_usage"]["total_tokens"].as_u64()?.to_string(),
            usage: tokens(&info["last_token_usage"]),
            window: info["model_context_window"].as_u64(),
        })
    }

    fn model_named(&self, line: &Value) -> Option<String> {
        if line["type"] == "turn_context" {
            line["payload"]["model"].as_str().map(str::to_owned)
        } else {
            None
        }
    }

    fn find_transcript(&self, id: &str, variable: &dyn Fn(&str) -> Option<PathBuf>) -> Option<PathBuf> {
        // Folders are named by date, so the newest come first.
        let sessions = walkdir::WalkDir::new(TRAITS.user_file(".codex/sessions", variable)?)
            .sort_by(|a, b| b.file_name().cmp(a.file_name()));
        let ending = format!("-{id}.jsonl");
        sessions
            .into_iter()
            .flatten()
            .find(|entry| entry.file_name().to_string_lossy().ends_with(&ending))
            .map(walkdir::DirEntry::into_path)
    }

    fn recorded(&self, line: &Value, open: &mut OpenCalls) -> Option<Vec<Payload>> {
        recorded::payloads(line, open)
    }

    /// Each names its parent in its first line. Folders and files are named by time, so only later ones are read.
    fn subagent_transcripts(&self, transcript: &Path) -> Vec<PathBuf> {
        let (Some(own), Some(sessions)) = (transcript::first(transcript), transcript.ancestors().nth(4))
        else {
            return Vec::new();
        };
        let is_recent = |entry: &walkdir::DirEntry| {
            entry.path() >= transcript.parent().unwrap_or(transcript) || transcript.starts_with(entry.path())
        };
        let is_child = |file: &PathBuf| {
            let parent = |line: Value| {
                line["payload"]["source"]["subagent"]["thread_spawn"]["parent_thread_id"].clone()
            };
            file.as_path() > transcript
                && transcript::first(file)
                    .map(parent)
                    .is_some_and(|id| id.is_string() && id == own["payload"]["id"])
        };
        if !sessions.ends_with("sessions") {
            return Vec::new();
        }
        let later = walkdir::WalkDir::new(sessions).into_iter().filter_entry(is_recent).flatten();
        later.map(walkdir::DirEntry::into_path).filter(is_child).collect()
    }

    fn recorded_limit(&self, file: &Path) -> Option<Limit> {
        let error = transcript::latest(file, "\"task_", |line| {
            let is_edge = matches!(line["payload"]["type"].as_str()?, "task_started" | "task_complete");
            is_edge.then(|| line["payload"]["error"].clone())
        })?;
        let kind = failure(error["message"].as_str()?).or_else(|| coded(&error["codex_error_info"]))?;
        let full_until = |line: &Value| {
            let windows = line["payload"]["rate_limits"].as_object()?.values();
            let full = windows.filter(|window| window["used_percent"].as_f64() >= Some(100.0));
            Some(full.filter_map(|window| window["resets_at"].as_i64()).max())
        };
        let resets =
            if kind == LimitKind::Usage { transcript::latest(file, "rate_limits", full_until) } else { None };
        Some(kind.until(&resets.flatten().into()))
    }

    fn printed_limit(&self, line: &str) -> Option<LimitKind> {
        failure(line.strip_prefix("ERROR: ")?)
    }

    fn shown_limit(&self, row: &str) -> Option<LimitKind> {
        failure(row.strip_prefix("■ ")?)
    }

    fn acp_limit(&self, _: &str, data: &Value, _: &Value) -> Option<Limit> {
        data["message"].as_str().and_then(failure).or_else(|| coded(&data["codexErrorInfo"])).map(Limit::from)
    }

    fn screen(&self, text: &str) -> Screen {
        LOOK.read(text)
    }

    fn looks_cleared(&self, text: &str) -> bool {
        !text.contains("Worked for") && !text.lines().any(|line| line.starts_with('•'))
    }

    fn wake_arguments(&self, conversation: &str, line: &str) -> Option<Vec<String>> {
        // The id was read from the hub, so it must not be able to pass for an option.
        let plain = crate::base::name::is_plain(conversation, 128);
        plain.then(|| Arguments::default().words(["queue", "--thread", conversation, "--message", line]).0)
    }
}

fn failure(message: &str) -> Option<LimitKind> {
    let by_status =
        |opening: &str| LimitKind::of_status(message.strip_prefix(opening)?.get(..3)?.parse().ok()?);
    let statuses = ["exceeded retry limit, last status: ", "unexpected status "];
    LimitKind::by_opening(message, ERRORS).or_else(|| statuses.into_iter().find_map(by_status))
}

/// Its code is a word, or an object with one key, in snake or camel case.
fn coded(info: &Value) -> Option<LimitKind> {
    let codes = [
        ("usagelimitexceeded", LimitKind::Usage),
        ("ratelimitexceeded", Rate),
        ("serveroverloaded", Overload),
        ("internalservererror", Overload),
        ("connectionfailed", Connection),
        ("streamdisconnected", Connection),
        ("unauthorized", SignIn),
    ];
    let code = info.to_string().to_lowercase().replace('_', "");
    LimitKind::by_status_after(&code, "httpstatuscode\":").or_else(|| LimitKind::by_phrase(&code, &codes))
}

fn tokens(usage: &Value) -> Usage {
    Usage::counted(&[&usage["input_tokens"]], &usage["cached_input_tokens"], &[&usage["output_tokens"]])
}

/// As in `• Working (3s • esc to interrupt)`, where a heading of the model's may fill the row.
fn shows_progress(above: &[&str]) -> bool {
    let is_status =
        |row: &str| row.starts_with(['•', '◦']) && (row.trim_end().ends_with('…') || row.contains("s • esc"));
    // The agent's own words begin in the same way, but then the time that it worked follows them.
    above.iter().take(4).take_while(|row| !row.contains("Worked for")).any(|row| is_status(row))
}

fn tool(payload: &Value) -> Tool {
    match (&payload["tool_name"], &payload["tool_input"]) {
        (name, input) if name == "apply_patch" => Tool::patch(&input["command"]),
        (name, input) => Tool::classify(name, input, &["Bash"], &[]),
    }
}

/// In seconds. Codex allows at most 3 for the events that end a turn or a session early, and warns of more.
fn timeout(event: &str) -> u32 {
    if matches!(event, "Interrupt" | "SessionEnd") { 3 } else { 10 }
}

/// For `-c`, which takes TOML, in which a JSON string is a string too.
fn hook_settings() -> impl Iterator<Item = String> {
    let command = Value::from(HOOKS.command(Scope::Everything));
    HOOKS.events.iter().map(move |(event, _)| {
        format!(
            "hooks.{event}=[{{hooks=[{{type=\"command\",command={command},timeout={}}}]}}]",
            timeout(event)
        )
    })
}

/// A login shell would reset `PATH`, and with it the way to `legion`. The user's policy may have commands
/// inherit next to nothing, but what it is told to set gets through.
fn shell_settings(identity: &[(String, String)]) -> Map<String, Value> {
    let set = identity
        .iter()
        .map(|(name, value)| (format!("shell_environment_policy.set.{name}"), value.as_str().into()));
    [("allow_login_shell".to_owned(), false.into())].into_iter().chain(set).collect()
}

/// The user's settings and the project's. One that is missing or cannot be read is null.
struct Config([Value; 2]);

impl Config {
    fn at(site: &Site) -> Self {
        let read = |file: &Path| toml::from_str(&files::read_text(file).ok()??).ok();
        let files =
            [site.user_file(&TRAITS, ".codex/config.toml"), Some(site.repository.join(".codex/config.toml"))];
        Self(files.map(|file| file.as_deref().and_then(read).unwrap_or_default()))
    }

    fn get(&self, key: &str) -> Option<&Value> {
        self.0.iter().rev().find_map(|layer| layer.get(key))
    }

    /// Whether the person has said that they trust `dir`, or that they do not.
    fn trusts(&self, dir: &Path) -> Option<bool> {
        Some(self.0[0]["projects"][&*dir.to_string_lossy()]["trust_level"].as_str()? == "trusted")
    }

    fn chooses_a_sandbox(&self) -> bool {
        self.get("sandbox_mode").or(self.get("default_permissions")).is_some()
    }

    /// Whether its sandbox may write if no argument says so. On a screen, it asks for trust before it starts.
    fn lets_it_write(&self, to: &Invocation) -> bool {
        match self.get("sandbox_mode") {
            _ if self.get("default_permissions").is_some() => false,
            Some(mode) => mode == WORKSPACE,
            None => self.trusts(&to.site.repository).unwrap_or(!to.headless),
        }
    }
}

fn is_about_the_sandbox(word: &str) -> bool {
    ["-s", "-p", "--profile", "--approve-for-me", "--yolo"].contains(&word)
        || word.contains("sandbox")
        || word.contains("permissions")
}

/// The arguments that choose its sandbox, and what is left of the user's.
///
/// Every commit locks `packed-refs`, which takes permission to write git's store itself. Only a profile can give that
/// and still withhold what is [`GUARDED`]. So one stands in for `workspace-write`, unless the user has tuned that.
fn sandbox(to: &Invocation) -> (Vec<String>, Vec<String>) {
    let (config, mut rest) = (Config::at(&to.site), to.extra.to_vec());
    let named =
        rest.windows(2).position(|pair| matches!(&*pair[0], "-s" | "--sandbox") && pair[1] == WORKSPACE);
    if let Some(at) = named {
        rest.drain(at..at + 2);
    }
    let writes = named.is_some() || to.unattended.is_some() || config.lets_it_write(to);
    if !writes || to.writable.is_empty() || rest.iter().any(|word| is_about_the_sandbox(word)) {
        let only_tunes =
            |word: &String| !is_about_the_sandbox(word) || word.starts_with("sandbox_workspace_write");
        let is_ours_to_choose = to.unattended.is_some() && to.extra.iter().all(only_tunes);
        return (
            Arguments::default().each("--sandbox", is_ours_to_choose.then_some(WORKSPACE)).0,
            to.extra.to_vec(),
        );
    }
    let chosen = match (to.git_store, config.get("sandbox_workspace_write")) {
        (Some(store), None) => {
            Arguments::default().each("-c", [profile(store), "default_permissions=legion".into()])
        }
        _ => Arguments::default().words(["--sandbox", WORKSPACE]),
    };
    (chosen.0, rest)
}

/// To guard a path that is missing, it would put an empty file there, which git would then read.
fn profile(store: &Path) -> String {
    let rule = |path: &Path, access| format!("{}=\"{access}\"", Value::from(path.to_string_lossy()));
    let guarded =
        GUARDED.iter().map(|name| store.join(name)).filter(|path| path.exists() || path.ends_with("hooks"));
    let rules: Vec<_> =
        [rule(store, "write")].into_iter().chain(guarded.map(|path| rule(&path, "read"))).collect();
    format!("permissions.legion={{extends=\":workspace\",filesystem={{{}}}}}", rules.join(","))
}

/// On a screen it would ask. In print mode it would run, and could write nothing.
fn lacks_trust(to: &Invocation) -> bool {
    let config = Config::at(&to.site);
    let answer = to.site.repository.ancestors().find_map(|dir| config.trusts(dir));
    let is_waived = to.extra.iter().any(|word| word == "--trust" || word.starts_with("projects"));
    let writes_anyway = to.unattended.is_some()
        || config.chooses_a_sandbox()
        || to.extra.iter().any(|word| is_about_the_sandbox(word));
    !is_waived && answer != Some(true) && (!writes_anyway || (!to.headless && answer.is_none()))
}

/// What its app server says of the account, and of the hooks that this launch would have.
fn ask(codex: Exec, to: &Invocation) -> Option<[Value; 2]> {
    let requests = [
        json!({"id": 0, "method": "initialize", "params": {"clientInfo": {"name": "legion", "version": env!("CARGO_PKG_VERSION")}}}),
        json!({"method": "initialized"}),
        json!({"id": 1, "method": "account/read", "params": {}}),
        json!({"id": 2, "method": "hooks/list", "params": {"cwds": [to.site.repository.to_string_lossy()]}}),
    ];
    let own =
        to.extra.windows(2).filter(|pair| matches!(&*pair[0], "-c" | "--config")).map(|pair| pair[1].clone());
    let server = codex.args(Arguments::default().each("-c", hook_settings().chain(own)).0).arg("app-server");
    let answer =
        |line: &str| serde_json::from_str::<Value>(line).ok().filter(|said| said["id"].as_u64() > Some(0));
    let lines = requests.map(|request| format!("{request}\n")).concat();
    let answers = server.consult(&lines, 2, site::TIMEOUT, answer).ok()?;
    let result = |id: u64| Some(answers.iter().find(|answer| answer["id"] == id)?["result"].clone());
    Some([result(1)?, result(2)?])
}
