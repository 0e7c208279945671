import { type ChildProcess, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const RBS_CORE = join(import.meta.dirname, "../../../../.venv/bin/rbs-core");
export const PROJECTS = join(import.meta.dirname, "../projects");

export interface ServerAddress {
  url: string;
  adminToken: string;
  /** Holds the server's standard error, and so the mail that it prints. */
  logFile: string;
}

/** A real rbs-core on a new store, embedded unless its settings say otherwise. It keeps its port and its data when it is started again. */
export class Server implements ServerAddress {
  url = "";
  readonly adminToken = randomBytes(16).toString("hex");
  readonly #folder = mkdtempSync(join(tmpdir(), "rbs-client-"));
  readonly logFile = join(this.#folder, "log");
  #process: ChildProcess | undefined;

  constructor(readonly settings: Record<string, string | undefined> = {}) {}

  async start(): Promise<this> {
    const port = this.url ? new URL(this.url).port : "0";
    const log = openSync(this.logFile, "w");
    const child = spawn(RBS_CORE, ["serve", PROJECTS, "--port", port, "--print-mail", "--log-level", "warning"], {
      cwd: this.#folder,
      env: { ...this.settings, PATH: process.env.PATH, RBS_ADMIN_TOKEN: this.adminToken },
      stdio: ["ignore", log, log],
    });
    closeSync(log);
    this.#process = child;
    await once(child, "spawn");
    while (child.exitCode === null && child.signalCode === null) {
      const url = readFileSync(this.logFile, "utf8").match(/listening on (http\S+)\s/)?.[1];
      if (url) return Object.assign(this, { url });
      await sleep(20);
    }
    throw new Error(`rbs-core did not start:\n${readFileSync(this.logFile, "utf8")}`);
  }

  async stop(signal: NodeJS.Signals = "SIGKILL"): Promise<void> {
    const child = this.#process;
    this.#process = undefined;
    if (child?.kill(signal)) await once(child, "exit");
  }

  async remove(): Promise<void> {
    await this.stop();
    rmSync(this.#folder, { recursive: true });
  }
}
