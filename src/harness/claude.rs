//! Claude Code.

mod recorded;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::LimitKind::{self, Connection, Credit, Overload, Rate, SignIn};
use super::hooks::{HookFile, Need, Scope, Shape};
use super::launch::Arguments;
use super::recording::{OpenCalls, Payload};
use super::screen::Look;
use super::transcript::{self, ModelReply};
use super::{
    Adapter, CombinedSettings, Dialect, Event, Examined, Harness, Invocation, Limit, Moment, ObstacleKind,
    Output, Provision, Restraint, Screen, Signature, Site, Tool, ToolUse, Traits, Usage, site,
};
use crate::base::jsonc::Document;
use crate::base::process::exec::Exec;
use crate::base::text::quoted;

pub struct Claude;

const HOOKS: HookFile = HookFile {
    harness: Harness::Claude,
    project: ".claude/settings.json",
    user: ".claude/settings.json",
    shape: Shape::Nested { timeout: |_| 10 },
    events: &[
        ("SessionStart", Need::Mail),
        ("UserPromptSubmit", Need::Mail),
        ("PreToolUse", Need::Oversight),
        ("PermissionRequest", Need::Mail),
        ("PostToolUse", Need::Mail),
        ("PostToolUseFailure", Need::Mail),
        ("Notification", Need::Mail),
        ("Stop", Need::Mail),
        ("StopFailure", Need::Mail),
        ("SessionEnd", Need::Mail),
    ],
    rewakes: true,
};

const LOOK: Look = Look {
    dialogs: &[
        ("Trust this repository?", "asks whether to trust the folder"),
        ("Detected a custom API key", "asks whether to use the API key"),
        ("Bypass Permissions mode", "asks to confirm bypassing permissions"),
        ("Do you want to", "asks for permission"),
        ("esc to cancel", "asks a question"),
        ("enter to confirm", "asks a question"),
    ],
    working: "esc to interrupt",
    shows_progress,
    rules: &['─'],
    prompt: '❯',
    placeholders: &[],
};

const TRAITS: Traits = Traits {
    program: "claude",
    markers: &["CLAUDECODE", "CLAUDE_CODE_SESSION_ID"],
    identifies: &["CLAUDE_PID", "CLAUDE_PROJECT_DIR", "CLAUDE_ENV_FILE", ENTRYPOINT, ATTENDED],
    conversation_variable: Some("CLAUDE_CODE_SESSION_ID"),
    project_variable: Some("CLAUDE_PROJECT_DIR"),
    settings_home: Some((".claude", "CLAUDE_CONFIG_DIR")),
    reset: Some("/clear"),
    json_output: &["--output-format", "stream-json", "--verbose"],
    acp: Some(Adapter {
        asking_mode: Some(("auto", "default")),
        ..Adapter::new("claude-agent-acp", "@agentclientprotocol/claude-agent-acp")
    }),
    placeholders: &[
        ".bash_profile",
        ".bashrc",
        ".claude",
        ".gitconfig",
        ".gitmodules",
        ".idea",
        ".mcp.json",
        ".profile",
        ".ripgreprc",
        ".vscode",
        ".zprofile",
        ".zshrc",
    ],
    resumes_printing: true,
    resumes_on_screen: true,
    refuses: "So are `$(…)` and some loops: put those in a file, and run it with sh.",
    gives_cost_printing: true,
    takes_effort: true,
    takes_instructions: true,
    takes_hooks: true,
    ..Traits::NONE
};
const SETTINGS: &str = "--settings";
const API_KEY: &str = "ANTHROPIC_API_KEY";
const ENTRYPOINT: &str = "CLAUDE_CODE_ENTRYPOINT";
const ATTENDED: &str = "CLAUDE_CODE_SESSION_ATTENDED";

/// How its own errors begin.
const ERRORS: &[(&str, LimitKind)] = &[
    ("Claude usage limit reached", LimitKind::Usage),
    ("Claude AI usage limit reached", LimitKind::Usage),
    ("Credit balance is too low", Credit),
    ("Invalid API key ·", SignIn),
    ("Not logged in ·", SignIn),
    ("API Error: Request rejected (429)", Rate),
    ("API Error: Rate limit reached", Rate),
    ("API Error: Repeated 529", Overload),
    ("API Error: Connection", Connection),
    ("API Error: Unable to connect", Connection),
];

impl Dialect for Claude {
    fn traits(&self) -> &'static Traits {
        &TRAITS
    }

    fn arguments(&self, to: &Invocation) -> Vec<String> {
        // The prompt goes first, since `--allowedTools` and its like take every word that follows.
        let start = Arguments::default().words(to.headless.then_some("-p")).words(to.prompt);
        start
            .words(to.json_output(&TRAITS))
            .each("--resume", to.resume)
            .each("--model", to.model)
            .each("--effort", to.effort)
            .each("--append-system-prompt", to.instructions)
            // In this mode, what no rule allows is refused.
            .each("--permission-mode", to.unattended.and(Some("dontAsk")))
            .each(SETTINGS, [settings(to)])
            .words(to.extra)
            .0
    }

    /// Print mode would spend a key that the person has told it not to use.
    fn provisions(&self, to: &Invocation) -> Vec<Provision> {
        if has_rejected_key(&to.site) {
            vec![Provision::Variable(API_KEY, String::new())]
        } else {
            Vec::new()
        }
    }

    /// Otherwise each turn is followed by a request that nobody reads, and that it does not report.
    fn adapter_variables(&self, _: &[(String, String)]) -> Vec<(&'static str, String)> {
        vec![("CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION", "false".into())]
    }

    /// It reads only the last `--settings`. One that cannot be read is left for it to complain of.
    fn combined_settings(&self, argv: &[String], folders: &[&Path]) -> Option<CombinedSettings> {
        let (mut given, mut rest, mut words) = (Vec::new(), Vec::new(), argv.iter());
        while let Some(word) = words.next() {
            let value = match word.split_once('=') {
                Some((SETTINGS, value)) => value,
                _ if word == SETTINGS => words.next()?,
                _ => {
                    rest.push(Some(word.clone()));
                    continue;
                }
            };
            // Each stays in its place, where it may end the list of the option before it.
            rest.extend([Some(SETTINGS.to_owned()), None]);
            given.push(value);
        }
        if given.len() < 2 {
            return None;
        }
        let read = |value: &str| {
            if value.trim_start().starts_with('{') {
                Some(Document::parse(value).ok()?.value())
            } else {
                site::settings(&folders.iter().map(|dir| dir.join(value)).find(|path| path.is_file())?)
            }
        };
        let all = given.into_iter().try_fold(Value::Null, |all, value| Some(overlaid(all, read(value)?)))?;
        Some(CombinedSettings { text: all.to_string(), argv: rest })
    }

    fn restraint(&self) -> Option<Restraint> {
        Some(if *HAS_SANDBOX { Restraint::Sandbox } else { Restraint::Rules })
    }

    fn examine(&self, to: &Invocation) -> Examined {
        let ask = |claude: Exec| {
            let claude = claude.without(has_rejected_key(&to.site).then_some(API_KEY));
            serde_json::from_str::<Value>(&claude.args(["auth", "status"]).said()?).ok()
        };
        let status = site::probe(&TRAITS, ask).unwrap_or_default();
        // A program that answers in another way may keep its files in another way too.
        let Some(signed_in) = status["loggedIn"].as_bool() else { return Examined::default() };
        let signed_out = !signed_in && !to.is_given(&[SETTINGS]) && !project_may_sign_in(&to.site);
        let sign_in = signed_out.then(|| ObstacleKind::SignIn.fixed_by("claude auth login"));
        let dialogs = if to.headless { None } else { dialogs(&to.site) };
        let fix = format!("cd {} && claude, and answer it", quoted(&to.site.repository.to_string_lossy()));
        let dialogs = dialogs.into_iter().flatten().map(|kind| kind.fixed_by(&fix));
        Examined { obstacles: sign_in.into_iter().chain(dialogs).collect(), account: account(&status) }
    }

    fn hook_file(&self) -> Option<HookFile> {
        Some(HOOKS)
    }

    fn advice(&self, hub: &str) -> Option<String> {
        let setting = json!({"sandbox": {"filesystem": {"allowWrite": [hub]}}});
        Some(format!(
            "if you turn Claude Code's sandbox on, let it write the hub, with {setting} in its settings"
        ))
    }

    fn signature(&self, _: &Value) -> Signature {
        Signature::Usual
    }

    fn event(&self, payload: &Value) -> Option<Event> {
        let tool = || tool(&payload["tool_name"], &payload["tool_input"]);
        let moment = match payload["hook_event_name"].as_str()? {
            "UserPromptSubmit" => Moment::Prompt,
            "PreToolUse" => Moment::BeforeTool(tool()),
            "PostToolUse" | "PostToolUseFailure" | "PostToolBatch" => Moment::AfterTool(tool()),
            "PermissionRequest" => Moment::Permission(tool()),
            "Notification" if payload["notification_type"] == "permission_prompt" => {
                Moment::Permission(tool())
            }
            "Notification" if payload["notification_type"] == "idle_prompt" => Moment::Idle,
            "Stop" => Moment::stop(payload),
            "StopFailure" => Moment::Idle,
            name => Moment::common(name, payload)?,
        };
        let mut event = Event::common(payload, moment);
        if let Some(used) = &mut event.used {
            read_outcome(payload, used);
        }
        if event.name == "StopFailure" {
            event.limit = failure(&payload["error"], &payload["last_assistant_message"]).map(Limit::from);
        }
        event.background = payload["background_tasks"].as_array().is_some_and(|tasks| !tasks.is_empty());
        Some(event)
    }

    /// Anywhere but in an attended session, a background hook holds it up until its timeout.
    fn keeps_a_waiter(&self, variable: &dyn Fn(&str) -> Option<String>) -> bool {
        let attended = match variable(ATTENDED) {
            Some(attended) => attended == "1",
            None => TRAITS.markers.iter().any(|name| variable(name).is_some()),
        };
        attended && !variable(ENTRYPOINT).is_some_and(|entry| entry.starts_with("sdk"))
    }

    fn output(&self, line: &Value) -> Vec<Output> {
        let content = &line["message"]["content"];
        let block = |block: &Value| match block["type"].as_str()? {
            "text" => Output::message(&block["text"]),
            "tool_use" => Some(Output::Call(tool(&block["name"], &block["input"]))),
            "tool_result" => {
                Output::result(&block["content"]).or_else(|| Output::result(&block["content"][0]["text"]))
            }
            _ => None,
        };
        match line["type"].as_str().unwrap_or_default() {
            // A subagent's failure is only a tool's result to the agent.
            "assistant" if line["error"].is_string() && line["parent_tool_use_id"].is_null() => {
                Output::notice(&content[0]["text"])
                    .into_iter()
                    .chain(limit(line).map(Output::Limit))
                    .collect()
            }
            "assistant" | "user" => content.as_array().into_iter().flatten().filter_map(block).collect(),
            "system" if line["subtype"] == "api_retry" => {
                vec![Output::Notice(format!(
                    "trying again after {}",
                    line["error"].as_str().unwrap_or("an error")
                ))]
            }
            "result" => {
                let denied = line["permission_denials"].as_array().into_iter().flatten();
                let refused =
                    denied.map(|call| Output::Refused(Some(tool(&call["tool_name"], &call["tool_input"]))));
                refused.chain([Output::Usage(whole_run(line))]).collect()
            }
            _ => Vec::new(),
        }
    }

    fn conversation<'l>(&self, line: &'l Value) -> Option<&'l str> {
        line["session_id"].as_str()
    }

    fn model_reply(&self, line: &Value) -> Option<ModelReply> {
        let (reply, usage) = (&line["message"], tokens(&line["message"]["usage"]));
        // An error is written down as a reply with no tokens.
        (usage.tokens()? > 0).then_some(())?;
        let usage = Usage { model: reply["model"].as_str().map(str::to_owned), ..usage };
        Some(ModelReply { key: reply["id"].as_str()?.to_owned(), usage, window: None })
    }

    fn recorded(&self, line: &Value, open: &mut OpenCalls) -> Option<Vec<Payload>> {
        recorded::payloads(line, open)
    }

    fn subagent_transcripts(&self, transcript: &Path) -> Vec<PathBuf> {
        let files =
            walkdir::WalkDir::new(transcript.with_extension("").join("subagents")).into_iter().flatten();
        files
            .map(walkdir::DirEntry::into_path)
            .filter(|file| file.extension() == Some("jsonl".as_ref()))
            .collect()
    }

    fn recorded_limit(&self, file: &Path) -> Option<Limit> {
        let is_said = |line: &Value| line["type"] == "assistant" || line["type"] == "user";
        transcript::latest(file, "\"message\"", |line| is_said(line).then(|| limit(line)))?
    }

    fn printed_limit(&self, line: &str) -> Option<LimitKind> {
        if line.starts_with("You've hit your ") && line.contains("limit · resets") {
            return Some(LimitKind::Usage);
        }
        let by_status = || LimitKind::of_status(line.strip_prefix("API Error: ")?.get(..3)?.parse().ok()?);
        LimitKind::by_opening(line, ERRORS).or_else(by_status)
    }

    fn shown_limit(&self, row: &str) -> Option<LimitKind> {
        self.printed_limit(row.strip_prefix(['⎿', '●'])?.trim_start())
    }

    fn acp_limit(&self, message: &str, data: &Value, meta: &Value) -> Option<Limit> {
        let (message, window) = (message.trim_start_matches("Internal error: "), &meta["_claude/rateLimit"]);
        match failure(&data["errorKind"], &message.into())? {
            LimitKind::Usage | Rate if window["status"] == "rejected" => {
                Some(LimitKind::Usage.until(&window["resetsAt"]))
            }
            kind => Some(kind.into()),
        }
    }

    /// A command that exits with any other code is said to have failed.
    fn acp_exit_code(&self, arguments: &Value, _: &Value) -> Option<i64> {
        (arguments["run_in_background"] != true).then_some(0)
    }

    fn screen(&self, text: &str) -> Screen {
        LOOK.read(text)
    }
}

/// On Linux its sandbox needs two programs, and permission to make namespaces, which some systems withhold.
static HAS_SANDBOX: LazyLock<bool> = LazyLock::new(|| {
    let trial = Exec::new("bwrap").args(["--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"]);
    cfg!(target_os = "macos") || (which::which("socat").is_ok() && trial.within(site::TIMEOUT).run().is_ok())
});

/// Our hooks, and what the agent may do. The sandbox's list counts only where the sandbox is on.
fn settings(to: &Invocation) -> Value {
    let mut settings = HOOKS.document(Scope::Everything);
    // `--add-dir` would do, but it raises a trust dialog for every unit.
    let mut rules: Vec<_> = to.brief.map(|brief| format!("Read(/{})", brief.display())).into_iter().collect();
    let writable: Vec<_> = to.writable.iter().map(|path| path.to_string_lossy()).collect();
    settings["sandbox"] = json!({"filesystem": {"allowWrite": writable}});
    if let Some(programs) = to.allowed_programs() {
        let directory = &to.site.directory;
        let top = directory.ancestors().find(|dir| dir.join(".git").exists()).unwrap_or(directory);
        // Its shell may read anything already.
        rules.extend(["Read".to_owned(), format!("Edit(/{}/**)", top.display())]);
        if *HAS_SANDBOX {
            rules.push("Bash".to_owned());
        } else {
            rules.extend(programs.iter().map(|program| format!("Bash({program} *)")));
        }
    }
    if to.unattended.is_some() && *HAS_SANDBOX {
        // The shell is allowed only because of the sandbox, so it must not go on without one.
        let on = json!({"enabled": true, "failIfUnavailable": true, "autoAllowBashIfSandboxed": true, "allowUnsandboxedCommands": false});
        settings["sandbox"] = overlaid(settings["sandbox"].take(), on);
    }
    settings["permissions"] = json!({"allow": rules});
    settings
}

/// Two levels of its settings as it combines them: lists are joined, and otherwise the `upper` holds.
fn overlaid(lower: Value, upper: Value) -> Value {
    match (lower, upper) {
        (Value::Object(mut lower), Value::Object(upper)) => {
            for (key, value) in upper {
                let entry = lower.entry(key).or_insert(Value::Null);
                *entry = overlaid(entry.take(), value);
            }
            lower.into()
        }
        (Value::Array(lower), Value::Array(upper)) => [lower, upper].concat().into(),
        (lower, Value::Null) => lower,
        (_, upper) => upper,
    }
}

/// Whether the project's own settings may hold a key, which a question asked elsewhere does not see.
fn project_may_sign_in(site: &Site) -> bool {
    let has_key = |settings: Value| settings.get("env").or(settings.get("apiKeyHelper")).is_some();
    let files =
        ["settings.json", "settings.local.json"].map(|name| site.repository.join(".claude").join(name));
    files.iter().any(|file| site::settings(file).is_none_or(has_key))
}

/// The sign-in that `claude auth status` describes.
fn account(status: &Value) -> Option<String> {
    Some(match (status["apiKeySource"].as_str(), status["authMethod"].as_str()?) {
        (_, "none") => return None,
        (Some(source), _) => format!("the API key from {source}"),
        (None, "claude.ai" | "oauth_token") => "your Claude subscription".to_owned(),
        (None, method) => format!("its {method} sign-in"),
    })
}

/// Its record of the dialogs that have been answered.
fn answers(site: &Site) -> Option<Value> {
    site::settings(
        &site.variable("CLAUDE_CONFIG_DIR").or_else(|| site.variable("HOME"))?.join(".claude.json"),
    )
}

/// Whether `answer` was given about the key in the environment. It keeps the end of each key.
fn was_key(answer: &str, site: &Site, state: &Value) -> bool {
    let mut ends =
        state["customApiKeyResponses"][answer].as_array().into_iter().flatten().filter_map(Value::as_str);
    site.variable(API_KEY).is_some_and(|key| ends.any(|end| key.to_string_lossy().trim().ends_with(end)))
}

fn has_rejected_key(site: &Site) -> bool {
    site.has_any(&[API_KEY])
        && answers(site)
            .is_some_and(|state| was_key("rejected", site, &state) && !was_key("approved", site, &state))
}

/// The dialogs that it would start with.
fn dialogs(site: &Site) -> Option<Vec<ObstacleKind>> {
    let state = answers(site)?;
    let is_answered = was_key("approved", site, &state) || was_key("rejected", site, &state);
    let is_trusted =
        |dir: &Path| state["projects"][&*dir.to_string_lossy()]["hasTrustDialogAccepted"] == true;
    let open = [
        (ObstacleKind::FirstRun, state["hasCompletedOnboarding"] != true),
        (ObstacleKind::ApiKey, site.has_any(&[API_KEY]) && !is_answered),
        (ObstacleKind::Trust, !site.repository.ancestors().chain(site.directory.ancestors()).any(is_trusted)),
    ];
    Some(open.into_iter().filter_map(|(kind, is_open)| is_open.then_some(kind)).collect())
}

/// Its last row with a spinner is like `✻ Whirring…` in a turn, and like `✻ Churned for 4s · done` after one.
fn shows_progress(above: &[&str]) -> bool {
    let latest = above.iter().find_map(|row| row.strip_prefix(['·', '✢', '✳', '✶', '✻', '✽', '*']));
    let is_past = |words: &str| words.split(" for ").skip(1).any(|span| span.starts_with(char::is_numeric));
    latest.and_then(|row| row.split_once('…')).is_some_and(|(words, _)| !is_past(words))
}

fn tool(name: &Value, input: &Value) -> Tool {
    Tool::classify(
        name,
        input,
        &["Bash", "Monitor", "PowerShell"],
        &["Edit", "Write", "MultiEdit", "NotebookEdit"],
    )
}

/// Its word for an error does not tell a used-up quota from a rate limit, but its message does.
fn failure(error: &Value, message: &Value) -> Option<LimitKind> {
    let word = error.as_str()?;
    message.as_str().and_then(|message| Claude.printed_limit(message)).or(match word {
        "rate_limit" => Some(Rate),
        "server_error" | "overloaded" => Some(Overload),
        "billing_error" => Some(Credit),
        "authentication_failed" => Some(SignIn),
        _ => None,
    })
}

/// The limit in a message, as its output or its transcript spells one.
fn limit(line: &Value) -> Option<Limit> {
    let kind = failure(&line["error"], &line["message"]["content"][0]["text"])?;
    let window = line.get("quotaLimits").unwrap_or(&line["api_error_params"]["rate_limit_info"]);
    Some(if window["status"] == "rejected" {
        LimitKind::Usage.until(&window["resetsAt"])
    } else {
        kind.into()
    })
}

fn tokens(usage: &Value) -> Usage {
    let cached = &usage["cache_read_input_tokens"];
    let input = [&usage["input_tokens"], &usage["cache_creation_input_tokens"], cached];
    Usage::counted(&input, cached, &[&usage["output_tokens"]])
}

/// The counts by model include its subagents'. With several results in one run, each adds only its own part.
fn whole_run(result: &Value) -> Usage {
    let of_model = |(model, used): (&String, &Value)| {
        let cached = &used["cacheReadInputTokens"];
        let input = [&used["inputTokens"], &used["cacheCreationInputTokens"], cached];
        let counted = Usage::counted(&input, cached, &[&used["outputTokens"]]);
        Usage { cost_usd: used["costUSD"].as_f64(), model: Some(model.clone()), ..counted }
    };
    let models = result.get("model_usage_since_last_result").unwrap_or(&result["modelUsage"]);
    let plain = || Usage { cost_usd: result["total_cost_usd"].as_f64(), ..tokens(&result["usage"]) };
    models.as_object().into_iter().flatten().map(of_model).reduce(Usage::plus).unwrap_or_else(plain)
}

/// A command that fails has an event of its own, with the code in its text.
fn read_outcome(payload: &Value, used: &mut ToolUse) {
    let response = &payload["tool_response"];
    if let Some(error) = payload["error"].as_str() {
        used.result = error.to_owned();
        used.exit = error.lines().next().and_then(|line| line.strip_prefix("Exit code ")?.parse().ok());
    } else if let Some(stdout) = response["stdout"].as_str() {
        let unfinished = used.args["run_in_background"] == true
            || response["interrupted"] == true
            || response["backgroundTaskId"].is_string();
        used.result = format!("{stdout}\n{}", response["stderr"].as_str().unwrap_or_default());
        used.exit = (!unfinished).then_some(0);
    }
}
