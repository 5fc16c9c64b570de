// Walks from start_here to an export with the official TypeScript SDK, and prints what it saw as JSON.
// The argument is a server's entry, as `arenalab connect` writes it.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const { entry, huge } = JSON.parse(process.argv[2]);
const client = new Client({ name: "arenalab-tests", version: "1" });
const timeout = 300_000;
await client.connect(
  entry.url
    ? new StreamableHTTPClientTransport(new URL(entry.url), { requestInit: { headers: entry.headers } })
    : new StdioClientTransport(entry),
  { timeout },
);
const call = (name, args, options) => client.callTool({ name, arguments: args }, undefined, { timeout, ...options });

const { tools } = await client.listTools();
const steps = [];
let following = { tool: "start_here", arguments: {} };
while (steps.length < 6) {
  const body = (await call(following.tool, following.arguments)).structuredContent;
  if (body.state !== "running") steps.push([following.tool, body]);
  following = body.next[0];
}
const error = await call("run_sandbox_backtest", { scrpt: "" });

const stop = new AbortController();
const cancelled = await call("run_sandbox_sweep", { script: huge }, { signal: stop.signal, onprogress: () => stop.abort() })
  .then(() => false, () => stop.signal.aborted);

console.log(JSON.stringify({ tools: tools.length, steps, error, cancelled }));
// The test closes standard input once it has seen the sweep stop, so that hanging up cannot be what stops it.
process.stdin.on("end", () => client.close()).resume();
