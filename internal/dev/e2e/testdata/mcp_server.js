// An MCP server with the faults that the reference servers lack. It appends what
// happens to the file in LOG. Each argument switches on a habit.
const fs = require("fs");
const has = (habit) => process.argv.includes(habit);
const log = (line) => fs.appendFileSync(process.env.LOG, line + "\n");
const send = (message) => process.stdout.write((has("noisy") ? "ready? " : "") + JSON.stringify({ jsonrpc: "2.0", ...message }) + "\n");
const tool = (name, readOnlyHint) => ({ name, inputSchema: { type: "object" }, annotations: { readOnlyHint } });
const tools = ["echo", "die", "hang", "flood", "refuse"].map((name) => tool(name, true));
tools.push(tool("send-mail", false), { ...tool("query", true), inputSchema: { anyOf: [{ properties: { $filter: { type: "array" } } }] } });
if (process.pid % 2) tools.reverse();

log("start " + process.pid);
if (has("noisy")) {
  console.log('Welcome!\n{"level":"info"}');
  console.error("log ".repeat(100000));
}
if (has("stubborn")) {
  process.on("SIGTERM", () => {});
  setInterval(() => {}, 1000);
}

function call(id, { name, arguments: given }) {
  log("call " + name + " " + JSON.stringify(given));
  const say = (text) => send({ id, result: { content: [{ type: "text", text }] } });
  if (name == "die") throw new Error("out of luck");
  if (name == "flood") return say("x".repeat(given.bytes));
  if (name == "refuse") return send({ id, error: { code: -32602, message: "not today" } });
  if (name != "hang") say("got " + JSON.stringify(given));
}

function handle({ id, method, params }) {
  if (method == "notifications/cancelled") return log("cancelled");
  if (method == "tools/call") return call(id, params);
  if (method == "initialize") {
    // With "meeting", it answers only once a second server has started.
    if (has("meeting") && fs.readFileSync(process.env.LOG, "utf8").split("start").length < 3) return setTimeout(handle, 10, { id, method });
    return send({ id, result: { protocolVersion: "2024-11-05", capabilities: { tools: {} }, serverInfo: { name: "odd", version: "1" } } });
  }
  if (method == "tools/list") {
    const from = Number(params?.cursor ?? 0);
    return send({ id, result: { tools: tools.slice(from, from + 2), nextCursor: from + 2 < tools.length ? String(from + 2) : undefined } });
  }
  if (id !== undefined) process.exit(9); // as some older servers do
}
require("readline").createInterface({ input: process.stdin }).on("line", (line) => handle(JSON.parse(line)));
