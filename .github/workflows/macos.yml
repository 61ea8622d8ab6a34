# The tests on macOS. Those of Linux's own features, such as Landlock and strace, are left out there.
name: macOS

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: macos-15
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: brew install tmux bash coreutils gnu-sed
      # The tests' own scripts are written for GNU's tools.
      - run: printf '%s\n' "$(brew --prefix)"/opt/{coreutils,gnu-sed}/libexec/gnubin >>"$GITHUB_PATH"
      - run: scripts/demo --format json
      - run: cargo test --locked --no-fail-fast
