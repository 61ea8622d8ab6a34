# Claude Code develops and Codex reviews. Change the checks and the tasks to suit your repository, then:
#
#   fleet run plan.yaml --dry-run
#   fleet run plan.yaml --into rate-limiting
#
# The dry run lists whatever you must do first, such as signing in or trusting the repository.

mission: Add rate limiting to the API
checks: [cargo test]
deadline: 45m

roles:
  developer:
    harness: claude
    count: 2
    unattended: true
  reviewer:
    harness: codex
    unattended: true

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
