/** Paths as the server writes them, and the names of new documents. */
import { badRequest } from "../errors.js";

const BASE_32 = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";

let lastTime = 0;

/** The time in milliseconds, but always later than at the last call, so that what is made in order sorts in order. */
export function risingTime(): number {
  lastTime = Math.max(Date.now(), lastTime + 1);
  return lastTime;
}

/** A unique name that sorts by time: a ULID, as the server makes for `{auto}`. */
export function newName(): string {
  const time = [...risingTime().toString(32).padStart(10, "0")].map((digit) => Number.parseInt(digit, 32));
  return [...time, ...crypto.getRandomValues(new Uint8Array(16))].map((value) => BASE_32[value % 32]).join("");
}

/** With a leading slash and no trailing one. */
export function normalized(path: string): string {
  if (typeof path !== "string") throw badRequest("a path must be text");
  return `/${path.replace(/^\/|\/$/g, "")}`;
}

export function parentOf(path: string): string {
  return path.slice(0, path.lastIndexOf("/"));
}

/** Whether a path is that of the ancestor, or lies beneath it. */
export function isWithin(path: string, ancestor: string): boolean {
  return `${path}/`.startsWith(`${ancestor}/`);
}

/** Whether a path fits a pattern, in which `{x}` stands for any one name. */
export function fits(path: string, pattern: string): boolean {
  if (!pattern.includes("{")) return path === pattern;
  const names = path.split("/");
  const wanted = pattern.split("/");
  return names.length === wanted.length && wanted.every((name, place) => name[0] === "{" || name === names[place]);
}
