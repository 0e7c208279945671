import { createHmac, randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { vi } from "vitest";
import type { ClientOptions } from "../../src/index.js";
import { admin, newClient, sharedServer } from "./clients.js";

export const PASSWORD = "correct horse";

export const newName = () => `u${randomBytes(6).toString("hex")}`;

/** An anonymous user of the project `app`, and the document beneath which they may do anything. */
export async function visitor(options: Partial<ClientOptions> = {}) {
  const rbs = newClient("app", options);
  const { userId } = await rbs.auth.signInAnonymously();
  return { rbs, userId, home: `/users/${userId}` };
}

export async function customToken(userId = newName()): Promise<string> {
  return (await admin("app", "GENERATE_CUSTOM_TOKEN", { userId, roleNames: ["user"] })).customToken;
}

/** The code in the mail that the shared server printed for an address. */
export function mailedCode(email: string): Promise<string> {
  return vi.waitUntil(
    () =>
      readFileSync(sharedServer.logFile, "utf8")
        .split(`To: ${email}`)[1]
        ?.match(/\b\d{8}\b/)?.[0] ?? "",
    { timeout: 20_000 },
  );
}

/** What an authenticator app shows for a secret (RFC 6238). */
export function appCode(secret: string): string {
  const bits = [...secret].map((letter) =>
    "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567".indexOf(letter).toString(2).padStart(5, "0"),
  );
  const key = Buffer.from((bits.join("").match(/.{8}/g) ?? []).map((byte) => Number.parseInt(byte, 2)));
  const step = Buffer.alloc(8);
  step.writeBigUInt64BE(BigInt(Math.floor(Date.now() / 30_000)));
  const hash = createHmac("sha1", key).update(step).digest();
  return String((hash.readUInt32BE(hash.readUInt8(19) & 15) & 0x7fffffff) % 1e6).padStart(6, "0");
}
