import { badRequest } from "./errors.js";

export function base64Url(bytes: Uint8Array): string {
  return btoa(String.fromCharCode(...bytes))
    .replaceAll("+", "-")
    .replaceAll("/", "_")
    .replaceAll("=", "");
}

/** Random text that is safe in a URL or a header. Unlike `crypto.randomUUID`, it works on plain HTTP too. */
export function randomText(bytes = 16): string {
  return base64Url(crypto.getRandomValues(new Uint8Array(bytes)));
}

/** What a token says. Its signature is the server's to check. */
export function tokenPayload<T>(token: string): T {
  const text = atob((token.split(".")[1] ?? "").replaceAll("-", "+").replaceAll("_", "/"));
  return JSON.parse(new TextDecoder().decode(Uint8Array.from(text, (character) => character.charCodeAt(0))));
}

/** As `JSON.stringify`, but it refuses NaN and infinities. They would be sent as null, which removes a field. */
export function toJson(value: unknown): string {
  try {
    return JSON.stringify(value, (key, item) => {
      if (typeof item === "number" && !Number.isFinite(item)) throw new TypeError(`${key} is ${item}`);
      return item;
    });
  } catch (cause) {
    throw badRequest(`the payload is not JSON: ${(cause as Error).message}`, cause);
  }
}

export type QueryParameters = Record<string, string | number | boolean | undefined>;

/** `?a=1&b=2`, without the parameters that are undefined. */
export function queryString(parameters: QueryParameters = {}): string {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined);
  return given.length ? `?${new URLSearchParams(given as string[][])}` : "";
}
