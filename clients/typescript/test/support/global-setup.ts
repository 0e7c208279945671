import type { TestProject } from "vitest/node";
import { Server, type ServerAddress } from "./server.js";

declare module "vitest" {
  interface ProvidedContext {
    server: ServerAddress;
  }
}

/** Starts the server that the tests share, with every project in test/projects. */
export default async function setup(project: TestProject) {
  const server = await new Server().start();
  project.provide("server", { url: server.url, adminToken: server.adminToken, logFile: server.logFile });
  return () => server.remove();
}
