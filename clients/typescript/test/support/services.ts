import { createHmac } from "node:crypto";
import { once } from "node:events";
import WebSocket from "ws";
import { sharedServer } from "./clients.js";

export interface ServiceCall {
  action: string;
  headers: Record<string, string>;
  payload: Record<string, unknown>;
}

export interface ServiceReply {
  status: number;
  headers?: Record<string, string>;
  body?: unknown;
  bodyBase64?: string;
}

/** Connects an instance of one of the project `app`'s services. Gives the function that ends it. */
export async function connectService(
  identity: string,
  answer: (call: ServiceCall) => ServiceReply | Promise<ServiceReply>,
): Promise<() => void> {
  const signed = [{ alg: "HS256" }, { projectId: "app", identity, exp: Math.floor(Date.now() / 1000) + 600 }]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  const signature = createHmac("sha256", "a key for the tests alone").update(signed).digest("base64url");
  const socket = new WebSocket(`${sharedServer.url}/service/socket?auth=${signed}.${signature}`);
  socket.on("message", async (text) => {
    const frame = JSON.parse(String(text));
    if (frame.type === "call") socket.send(JSON.stringify({ type: "reply", id: frame.id, ...(await answer(frame)) }));
  });
  await once(socket, "message");
  return () => socket.close();
}
