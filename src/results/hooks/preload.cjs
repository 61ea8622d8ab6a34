// Node loads this as it starts, in a check. It hands a test runner to its stand-in, if the PATH has not done so:
// Yarn puts a `node` of its own first.
"use strict";
const { basename, join } = require("path");

const HANDED_OVER = "LEGION_TESTS_HANDED_OVER";
const folder = process.env.LEGION_TESTS;
const isRunner = /^(jest(\.js)?|vitest(\.mjs)?)$/.test(basename(process.argv[1] || "")) || process.execArgv.includes("--test");

if (folder && isRunner && !process.env[HANDED_OVER] && !process.send && require("worker_threads").isMainThread) {
  const { program } = require(join(folder, "request.json"));
  const words = ["--internal-tests", process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  const env = { ...process.env, [HANDED_OVER]: "1" };
  const { status, error } = require("child_process").spawnSync(program, words, { stdio: "inherit", env });
  if (!error) process.exit(status === null ? 1 : status);
} else if (folder) {
  // The stand-in took itself off the PATH. A script of npm's that resets NODE_OPTIONS is reached only by that.
  const standIn = join(__dirname, "..", "stand-ins", "node");
  const path = (process.env.PATH || "").split(":");
  const real = path.findIndex((each) => require("fs").existsSync(join(each, "node")));
  if (real >= 0 && !path.includes(standIn)) process.env.PATH = [...path.slice(0, real), standIn, ...path.slice(real)].join(":");
}
