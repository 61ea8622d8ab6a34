// Written by `legion init`, which replaces this file and with --remove deletes it.
// It passes OpenCode's events to `legion hook`, and does nothing if legion is not installed.
import { execFile } from "node:child_process";

const legion = (args, input) =>
  new Promise((resolve) => {
    const child = execFile("legion", args, (error, stdout) => resolve(error ? "" : stdout.trim()));
    child.stdin?.on("error", () => {}).end(input);
  });

// A retry within a minute is left to OpenCode.
const isNews = ({ type, properties }) =>
  ["session.compacted", "session.error", "permission.asked"].includes(type) ||
  (type === "session.status" && properties.status?.next > Date.now() + 60_000) ||
  (type === "message.part.updated" && properties.part?.type === "step-finish");

export const Legion = async ({ client, directory }) => {
  const subagents = new Set();
  const held = new Set();
  let latest;
  let model;

  const hook = async (name, id, payload) => {
    const subagent = subagents.has(id);
    if (subagent && !["tool.execute.before", "message.part.updated"].includes(name)) return {};
    if (!subagent) latest = id;
    const body = JSON.stringify({ ...payload, hook_event_name: name, cwd: directory, subagent });
    return JSON.parse((await legion(["hook", "--harness", "opencode"], body)) || "{}");
  };
  const context = async (...args) => (await hook(...args)).hookSpecificOutput?.additionalContext;
  const prompt = (id, text) => client.session.promptAsync({ path: { id }, body: { parts: [{ type: "text", text }] } });

  // `/new` raises no event, so the session that was latest may no longer be on the screen.
  const wake = async ({ line, cleared }) => {
    if (!line) return;
    if (cleared) {
      latest = (await client.session.create({ body: {} })).data.id;
      await client.tui.publish({ body: { type: "tui.session.select", properties: { sessionID: latest } } });
    }
    await prompt(latest, line);
  };

  const idle = async (id, event) => {
    const { reason } = await hook(event.type, id, { ...event, stop_hook_active: held.delete(id) });
    if (reason) {
      held.add(id);
      await prompt(id, reason);
    } else if (!subagents.has(id)) {
      legion(["unit", "await-ring", id]).then((ring) => wake(JSON.parse(ring || "{}")));
    }
  };

  return {
    event: async ({ event }) => {
      const id = event.properties?.sessionID;
      if (event.type === "session.created" && event.properties.info?.parentID) subagents.add(id);
      else if (event.type === "session.idle") await idle(id, event);
      else if (event.type === "message.updated") model = event.properties.info?.modelID ?? model;
      else if (isNews(event)) await hook(event.type, id ?? event.properties.part?.sessionID, { ...event, model });
    },
    "chat.message": async (input, output) => {
      const text = await context("chat.message", input.sessionID, { input, output: { parts: output.parts.slice(0, 1) } });
      const part = output.parts.findLast((part) => part.type === "text");
      if (text && part) part.text += `\n\n${text}`;
    },
    "tool.execute.before": async (input, output) => {
      const { reason } = await hook("tool.execute.before", input.sessionID, { input, output });
      if (reason) throw new Error(reason);
    },
    "tool.execute.after": async (input, output) => {
      const text = await context("tool.execute.after", input.sessionID, { input, output });
      if (text) output.output += `\n\n${text}`;
    },
    "shell.env": async (input, output) => {
      if (input.sessionID) output.env.OPENCODE_SESSION_ID = input.sessionID;
    },
  };
};
