// Requests to the server, and what to say when one gets no answer.

import { parse } from "/console/lib/json.js";

// Longer than a service's usual time limit, so that the server's own answer comes first.
const PATIENCE_SECONDS = 60;

export class CallError extends Error {
  constructor(message, status, code) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

/** A POST if there is a `body`. With `isPatient` it waits for as long as the server takes. */
export async function request(url, { token, body, idempotencyKey, isPatient } = {}) {
  const sent = headersWith(token);
  if (idempotencyKey) sent.set("idempotency-key", idempotencyKey);
  const timeout = new AbortController();
  const timer = isPatient ? undefined : setTimeout(() => timeout.abort(), PATIENCE_SECONDS * 1000);
  const method = body === undefined ? "GET" : "POST";
  try {
    const response = await fetch(url, { method, headers: sent, body, cache: "no-store", signal: timeout.signal });
    const { status, headers } = response;
    const content = await response.blob();
    return { status, headers, size: content.size, body: jsonIn(await content.text(), headers.get("content-type")) };
  } catch {
    const cause = timeout.signal.aborted
      ? `The server did not answer within ${PATIENCE_SECONDS} s.`
      : "The server cannot be reached, or the connection broke.";
    throw new CallError(idempotencyKey ? `${cause} The call may have taken effect.` : cause, 0);
  } finally {
    clearTimeout(timer);
  }
}

/** Sends a file. It uses XMLHttpRequest, as fetch cannot tell how much it has sent. */
export function put(url, token, file, onProgress, signal) {
  return new Promise((resolve, reject) => {
    const call = new XMLHttpRequest();
    call.open("PUT", url);
    call.setRequestHeader("authorization", `Bearer ${token}`);
    call.upload.onprogress = ({ loaded, total }) => onProgress(total ? loaded / total : 1);
    call.onload = () =>
      resolve({ status: call.status, body: jsonIn(call.responseText, call.getResponseHeader("content-type")) });
    call.onerror = call.onabort = () => reject(new CallError("The upload broke off.", 0));
    signal.addEventListener("abort", () => call.abort());
    call.send(file);
  });
}

/** The body of a reply that is no refusal. */
export function accepted({ status, body }) {
  if (status === 200 && body !== undefined) return body;
  throw new CallError(body?.message ?? `The server answered with the status ${status}.`, status, body?.errorCode);
}

function headersWith(token) {
  const stray = token?.match(/[^\t -\xff]/u)?.[0];
  if (stray) throw new Error(`The token holds the character ${stray}, which no token has. Copy it again.`);
  return new Headers(token ? { authorization: `Bearer ${token}` } : {});
}

/** Undefined for what is not JSON, whatever its type claims. */
function jsonIn(text, contentType) {
  try {
    return contentType?.includes("json") ? parse(text) : undefined;
  } catch {
    return undefined;
  }
}
