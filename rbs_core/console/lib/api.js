// The calls to the server.

import { accepted, CallError, put, request } from "/console/lib/http.js";
import { compact } from "/console/lib/json.js";

const TOKEN_KEY = "rbs-admin-token";

export const session = {
  get token() {
    return sessionStorage.getItem(TOKEN_KEY);
  },
  begin: (token) => sessionStorage.setItem(TOKEN_KEY, token),
  end: () => sessionStorage.removeItem(TOKEN_KEY),
};

export async function listProjects(token) {
  return accepted(await request("/admin/projects", { token })).data;
}

/** The options for a call that must take effect once, though its reply is lost and the reader repeats it. */
export const ONCE = { isOnce: true };
/** As ONCE, for a call that may take minutes. */
export const ONCE_AND_SLOW = { isOnce: true, isPatient: true };

export class ProjectApi {
  #onRefusedToken;
  // The Idempotency-Key of each call whose outcome is not known, by its address and body.
  #unsettled = new Map();

  constructor(projectId, onRefusedToken) {
    this.projectId = projectId;
    this.#onRefusedToken = onRefusedToken;
  }

  admin(name, payload, options) {
    return this.#call(`rbs.admin.request.${name}`, payload, options);
  }

  core(name, payload, options) {
    return this.#call(`rbs.core.request.${name}`, payload, options);
  }

  /** The reply as it came, also when it is a refusal. */
  async send({ route, token }, action, payload, { query = {}, isOnce, isPatient } = {}) {
    const isGet = action.split(".")[2] === "get";
    const body = compact(payload);
    const search = new URLSearchParams(isGet ? { ...query, data: base64(body) } : query);
    const path = `/${route}/action/${encodeURIComponent(this.projectId)}/${encodeURIComponent(action)}`;
    const url = search.size ? `${path}?${search}` : path;
    if (isGet) return request(url, { token });
    if (!isOnce) return request(url, { token, body, isPatient });

    const idempotencyKey = this.#unsettled.get(url + body) ?? randomKey();
    this.#unsettled.set(url + body, idempotencyKey);
    const reply = await request(url, { token, body, idempotencyKey, isPatient });
    const isSettled = reply.status < 500 && reply.body?.errorCode !== "IN_PROGRESS";
    if (isSettled) this.#unsettled.delete(url + body);
    return reply;
  }

  /** Makes a File the file of a document. It has no time limit, and `onProgress` is told the share that is sent. */
  async upload(path, file, query, onProgress, signal) {
    const names = (this.projectId + path).split("/").map(encodeURIComponent);
    const url = `/admin/file/${names.join("/")}?${new URLSearchParams(query)}`;
    return this.#responseIn(await put(url, session.token, file, onProgress, signal));
  }

  /** The route and token for one of the caller picker's choices. A user gets a new login each time. */
  async credentialsOf({ kind, userId, roles, claims }) {
    if (kind === "admin") return { route: "admin", token: session.token };
    if (kind === "nobody") return { route: "user" };
    if (kind === "anonymous") return signIn("anonymous-auth", { projectId: this.projectId });
    return signIn("auth", await this.core("GENERATE_CUSTOM_TOKEN", { userId, roleNames: roles, claims }));
  }

  async #call(action, payload = {}, options = {}) {
    return this.#responseIn(await this.send({ route: "admin", token: session.token }, action, payload, options));
  }

  #responseIn(reply) {
    if (reply.status === 401) this.#onRefusedToken();
    const [{ status, errors, errorCode, response }] = accepted(reply);
    if (status >= 400) throw new CallError(errors.join("; "), status, errorCode);
    return response;
  }
}

async function signIn(endpoint, query) {
  const { accessToken } = accepted(await request(`/public/${endpoint}?${new URLSearchParams(query)}`));
  return { route: "user", token: accessToken };
}

// crypto.randomUUID is missing on a page that is served over plain HTTP.
const randomKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

function base64(text) {
  return btoa(Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join(""));
}
