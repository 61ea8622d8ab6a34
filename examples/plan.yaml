# Claude Code develops and Codex reviews. Change the checks and the tasks to suit your repository, then:
#
#   fleet run plan.yaml --dry-run
#   fleet run plan.yaml --into rate-limiting
#
# Each harness must be installed, signed in and trusted in the repository. The arguments below let the
# agents edit files and run the named commands without asking; anything else stops at a dialog, which
# `fleet needs` shows. Codex asks once to review our hooks.

mission: Add rate limiting to the API
checks: [cargo test]
deadline: 45m

roles:
  developer:
    harness: claude
    count: 2
    args: [--permission-mode, acceptEdits, --allowedTools, "Bash(legion *)", "Bash(git *)", "Bash(cargo *)"]
  reviewer:
    harness: codex

contracts:
  - A request under the limit gets the same response as before

tasks:
  - id: bucket
    title: A token bucket for each API key
    touches: ["src/limit/**"]
    criteria:
      - A burst above the limit is refused
      - Tokens come back at the configured rate

  - id: middleware
    title: Refuse requests that are over the limit
    depends_on: [bucket]
    touches: ["src/server/**"]
    criteria:
      - A refused request gets 429 and a Retry-After header

  - id: manual
    title: Describe the limits in the manual
    touches: ["docs/**"]
    criteria:
      - It says what a client should do on a 429
