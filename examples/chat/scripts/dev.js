// Runs the server and the digest, and serves the app, which is built again at each load.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { parseArgs } from "node:util";
import { context } from "esbuild";
import { buildOptions } from "./options.js";

const HOST = "127.0.0.1";
const { values: flags } = parseArgs({
  options: { port: { type: "string", default: "8000" }, "app-port": { type: "string", default: "3000" } },
});

const app = await context({ ...buildOptions(`http://${HOST}:${flags.port}`), write: false });
const { port } = await app.serve({ host: HOST, port: Number(flags["app-port"]) });

// A line for each call would bury the mail.
const env = { RBS_LOG_LEVEL: "warning", ...process.env };
const server = spawn("rbs-core", ["dev", "--port", flags.port], { env, stdio: "inherit" });
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => server.kill(signal));
console.log(`\nThe chat is at http://${HOST}:${port}\nThe mail with your sign-in code will appear here.\n`);

const [status] = await once(server, "exit");
await app.dispose();
process.exitCode = status ?? 1;
