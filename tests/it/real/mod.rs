//! The real harnesses, against a scripted model server. `scripts/real-harnesses` runs these.
//!
//! The server plays the script that a `PLAY-name` in a prompt names, and logs every request. So
//! the log shows what reached the model, though not whether a real model would act on it.

/// Tests that only `scripts/real-harnesses` runs.
macro_rules! cases {
    ($($name:ident: $run:expr;)+) => {$(
        #[test]
        #[ignore = "needs the real harnesses"]
        fn $name() {
            $run;
        }
    )+};
}

mod driven;
mod everyday;
mod headless;
mod headless_init;
mod headless_oversight;
mod headless_plugin;
mod interactive;
mod night;
mod seat;
mod unattended;

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Child;

use serde_json::{Value, json};

use crate::support::{Cmd, World, fixture, until, write};

const KEY: &str = "made-up-key-for-the-mock-server";

struct Lab {
    w: World,
    server: Child,
    url: String,
}

impl Lab {
    fn new() -> Self {
        let interfaces = std::fs::read_to_string("/proc/net/route").unwrap();
        assert!(
            interfaces.lines().count() <= 1,
            "these tests need a network with only loopback: run scripts/real-harnesses"
        );
        // Codex's sandbox leaves /tmp writable, which would prove nothing.
        let w = World::under("/var/tmp", "shop", "");
        let installed = Path::new(env!("CARGO_MANIFEST_DIR")).join(".harnesses/node_modules/.bin");
        w.sh(&format!("mkdir ../bin ../scripts; for h in claude codex gemini opencode claude-agent-acp codex-acp copilot; do test -x {0}/$h; ln -s {0}/$h ../bin; done", installed.display()));
        let serve = w
            .cmd("python3")
            .arg(fixture("mock_model.py"))
            .args("--port 0 --scripts scripts --log requests.jsonl");
        let mut server = serve.dir(&w.home).start();
        let mut port = String::new();
        BufReader::new(server.stdout.as_mut().unwrap()).read_line(&mut port).unwrap();
        let lab = Self { w, server, url: format!("http://127.0.0.1:{}", port.trim()) };
        lab.configure();
        lab.w.register(&["boss"]);
        lab
    }

    /// The settings of somebody who has used each harness in this repository before.
    fn configure(&self) {
        let (home, repo) = (&self.w.home, self.w.repo.to_str().unwrap());
        let claude = json!({"hasCompletedOnboarding": true, "customApiKeyResponses": {"approved": [&KEY[KEY.len() - 20..]]},
            "projects": {repo: {"hasTrustDialogAccepted": true}}});
        write(&home.join(".claude.json"), claude.to_string());
        let codex = format!(
            "model_provider = 'mock'\ncheck_for_update_on_startup = false\nanalytics.enabled = false\nfeedback.enabled = false\n\
             projects.'{repo}'.trust_level = 'trusted'\n[model_providers.mock]\nname = 'mock'\nbase_url = '{}/v1'\n\
             env_key = 'MOCK_API_KEY'\nwire_api = 'responses'\n",
            self.url
        );
        write(&home.join(".codex/config.toml"), codex);
        let gemini = json!({"security": {"auth": {"selectedType": "gemini-api-key"}}, "model": {"name": "gemini-2.5-pro"},
            "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
            "privacy": {"usageStatisticsEnabled": false}, "telemetry": {"enabled": false}});
        write(&home.join(".gemini/settings.json"), gemini.to_string());
        write(
            &home.join(".gemini/trustedFolders.json"),
            json!({home.to_str().unwrap(): "TRUST_FOLDER"}).to_string(),
        );
        let anthropic = json!({"options": {"baseURL": format!("{}/v1", self.url), "apiKey": KEY}});
        let opencode = json!({"autoupdate": false, "share": "disabled", "model": "anthropic/claude-sonnet-4-5",
            "provider": {"anthropic": anthropic}});
        write(&home.join(".config/opencode/opencode.json"), opencode.to_string());
        // Before it loads any plugin, OpenCode tries for a minute to install a package for it.
        write(&home.join(".npmrc"), "offline=true\nfetch-retries=0\n");
    }

    fn cmd(&self, line: &str) -> Cmd {
        let keys = ["ANTHROPIC_API_KEY", "MOCK_API_KEY", "GEMINI_API_KEY"].map(|name| (name, KEY));
        let urls = ["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"].map(|name| (name, self.url.as_str()));
        let quiet = [
            "DISABLE_TELEMETRY",
            "DISABLE_AUTOUPDATER",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
            "OPENCODE_DISABLE_AUTOUPDATE",
            "OPENCODE_DISABLE_MODELS_FETCH",
            "OPENCODE_DISABLE_DEFAULT_PLUGINS",
            "OPENCODE_DISABLE_LSP_DOWNLOAD",
        ]
        .map(|name| (name, "1"));
        keys.into_iter()
            .chain(urls)
            .chain(quiet)
            .fold(self.w.cmd(line), |command, (name, value)| command.env(name, value))
    }

    fn script(&self, name: &str, steps: &Value) {
        write(&self.w.home.join(format!("scripts/{name}.json")), steps.to_string());
    }

    /// Spawns `harness` to play `steps`. The handle names the script, and is in the first prompt.
    fn spawn(&self, harness: &str, name: &str, steps: &Value, flags: &str) -> Value {
        self.script(name, steps);
        let line = format!(
            "legion spawn --format json --harness {harness} --handle PLAY-{name} --task 'brief of {name}' {flags}"
        );
        self.cmd(&line).ok().json()
    }

    /// The command with which a person starts `harness` in print mode as `ada`, to play `steps`.
    fn by_hand(&self, harness: &str, steps: &Value) -> Cmd {
        self.script("job", steps);
        let launch = match harness {
            "codex" => "codex exec -c allow_login_shell=false --add-dir ../hub".to_owned(),
            other => format!("{other} -p"),
        };
        self.cmd(&format!("{launch} PLAY-job {}", unattended(harness))).by("ada").stdin("")
    }

    fn log(&self) -> Vec<Value> {
        let log = std::fs::read_to_string(self.w.home.join("requests.jsonl")).unwrap_or_default();
        log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// The bodies of the requests so far, as JSON text.
    fn requests(&self) -> Vec<String> {
        self.log().iter().map(|request| request["body"].to_string()).collect()
    }

    /// How often the model has replied to an agent. A harness's own requests, as for a title, do not count.
    fn replies(&self) -> usize {
        self.log().iter().filter(|request| request["tools"] == true).count()
    }

    /// The number of the first request that holds `text`.
    fn reached(&self, text: &str) -> Option<usize> {
        self.requests().iter().position(|body| body.contains(text))
    }

    #[track_caller]
    fn await_reaching(&self, text: &str) {
        until(&format!("\"{text}\" to reach the model"), || self.reached(text).is_some());
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let shown = self
                .w
                .cmd("sh -c")
                .arg("legion who --all; for u in ../hub/units/*; do legion unit read ${u##*/}; done")
                .run();
            println!("{}", shown.stdout);
        }
        self.server.kill().unwrap();
        self.server.wait().unwrap();
    }
}

/// The flags with which a user lets each harness run commands, and Codex run hooks, unattended.
fn unattended(harness: &str) -> &'static str {
    match harness {
        "claude" => "--permission-mode acceptEdits --allowedTools Bash",
        "codex" => "--dangerously-bypass-hook-trust",
        "gemini" => "--yolo",
        _ => "",
    }
}
