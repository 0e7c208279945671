/** The way to an identity provider and back, with PKCE. The verifier waits in the tab's `sessionStorage`. */
import { unlessAborted } from "./abort.js";
import type { RedirectOptions } from "./auth.js";
import { base64Url, queryString, randomText } from "./encoding.js";
import { RbsError } from "./errors.js";
import type { Session } from "./session.js";
import type { Transport } from "./transport.js";

export async function beginRedirect(
  { http, session }: Transport,
  providerId: string,
  { redirectUrl, open, signal }: RedirectOptions = {},
): Promise<void> {
  const verifier = randomText(32);
  let hash: Promise<ArrayBuffer>;
  try {
    // On plain HTTP there is no `crypto.subtle`.
    hash = crypto.subtle.digest("SHA-256", new TextEncoder().encode(verifier));
    sessionStorage.setItem(keyOf(session), verifier);
  } catch (cause) {
    throw new RbsError("UNSUPPORTED", "a redirect needs sessionStorage, and HTTPS or localhost", { cause });
  }
  const query = queryString({
    redirectUrl: redirectUrl ?? location.origin + location.pathname,
    codeChallenge: base64Url(new Uint8Array(await unlessAborted(hash, signal))),
  });
  const url = `${http.url}/public/oauth/${http.options.projectId}/${encodeURIComponent(providerId)}${query}`;
  if (open) open(url);
  else location.assign(url);
}

/** What `SIGN_IN` needs, or null if the URL is not the way back from a provider. It clears the address bar. */
export function endRedirect(
  { session }: Transport,
  url = globalThis.location?.href ?? "",
): { oauthCode: string; codeVerifier: string } | null {
  const [, page, name, value = ""] = url.match(/^(.*)#(oauthCode|error)=(.*)$/) ?? [];
  if (!name) return null;
  const codeVerifier = sessionStorage.getItem(keyOf(session));
  // An app may use #error= for something else.
  if (name === "error" && !codeVerifier) return null;
  sessionStorage.removeItem(keyOf(session));
  if (url === location.href) history.replaceState(history.state, "", page);
  if (name === "error") throw new RbsError("PROVIDER_REFUSED", value);
  if (!codeVerifier) throw new RbsError("WRONG_CREDENTIALS", "this sign-in did not begin in this tab");
  return { oauthCode: value, codeVerifier };
}

function keyOf(session: Session): string {
  return `${session.key}:verifier`;
}
