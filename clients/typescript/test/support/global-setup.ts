import type { TestProject } from "vitest/node";
import { Server, type ServerAddress } from "./server.js";

declare module "vitest" {
  interface ProvidedContext {
    server: ServerAddress;
  }
}

/** Starts the server that the tests share, with every project in test/projects. SERVER_SETTINGS may name a cluster. */
export default async function setup(project: TestProject) {
  const server = await new Server(JSON.parse(process.env.SERVER_SETTINGS ?? "{}")).start();
  project.provide("server", { url: server.url, adminToken: server.adminToken, logFile: server.logFile });
  return async () => {
    // A cluster's workers end with it only if it is asked to stop.
    await server.stop("SIGTERM");
    await server.remove();
  };
}
