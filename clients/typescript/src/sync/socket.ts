/** The /live socket. It is open while something needs it, and connects again whenever it is lost. */
import { backoff, onAbort } from "../abort.js";
import { hasCode, notSignedIn, type RbsError } from "../errors.js";
import {
  BEAT_MILLISECONDS,
  REFUSED_SOCKET_PAUSE_MILLISECONDS,
  SILENT_BEATS,
  SOCKET_LINGER_MILLISECONDS,
  STABLE_SOCKET_MILLISECONDS,
  SYNC_GAP_MILLISECONDS,
} from "../limits.js";
import type { AnyData } from "../schema.js";
import type { Transport } from "../transport.js";
import type { Connectivity } from "./connectivity.js";

const LOGGED_OUT = 4401;

export interface SocketListener {
  onOpen(): void;
  /** With an error, the socket cannot be opened at all. */
  onClose(error?: RbsError): void;
  onFrame(frame: AnyData): void;
}

export class LiveSocket {
  /** Set while the socket is open. */
  connectionId: string | undefined;
  /** Why it cannot be opened. */
  refusal: RbsError | undefined;
  readonly #transport: Transport;
  readonly #connectivity: Connectivity;
  readonly #listener: SocketListener;
  #socket: WebSocket | undefined;
  #running: AbortController | undefined;
  #users = 0;
  #lingering: ReturnType<typeof setTimeout> | undefined;
  /** Who waits for which sync. */
  #syncs: { id: number; done: () => void }[] = [];
  #lastSyncId = 0;
  #nextSync: ReturnType<typeof setTimeout> | undefined;

  constructor(transport: Transport, connectivity: Connectivity, listener: SocketListener) {
    this.#transport = transport;
    this.#connectivity = connectivity;
    this.#listener = listener;
  }

  /** Keeps the socket open until the function that it gives is called. */
  retain(): () => void {
    let isHeld = true;
    this.#users++;
    clearTimeout(this.#lingering);
    if (!this.#running) this.restart();
    return () => {
      if (isHeld && !--this.#users) this.#lingering = setTimeout(() => this.restart(), SOCKET_LINGER_MILLISECONDS);
      isHeld = false;
    };
  }

  /** Closes the socket, and opens another if one is needed, for whoever is signed in. */
  restart(): void {
    const { http, session } = this.#transport;
    this.#running?.abort();
    this.#running = undefined;
    this.refusal = undefined;
    if (!this.#users || http.closed.aborted) {
      this.#synced(Infinity);
    } else if (session.user) {
      this.#running = new AbortController();
      this.#keepOpen(this.#running.signal);
    } else {
      this.#refuse(notSignedIn());
    }
  }

  /** Does nothing while the socket is closed, since opening it starts every watch afresh. */
  send(frame: AnyData): void {
    if (this.connectionId) this.#socket?.send(JSON.stringify(frame));
  }

  /** Calls back once every watch has its snapshot, and all the writes that have been answered so far. */
  sync(done: () => void): void {
    this.#syncs.push({ id: this.#lastSyncId + 1, done });
    this.#nextSync ??= setTimeout(() => this.#sendSync(), SYNC_GAP_MILLISECONDS);
  }

  #sendSync(): void {
    clearTimeout(this.#nextSync);
    this.#nextSync = undefined;
    this.send({ type: "sync", id: ++this.#lastSyncId });
  }

  #synced(id: number): void {
    const answered = this.#syncs.filter((sync) => sync.id <= id);
    this.#syncs = this.#syncs.slice(answered.length);
    for (const { done } of answered) done();
  }

  #refuse(error: RbsError): void {
    this.refusal = error;
    this.#listener.onClose(error);
  }

  async #keepOpen(signal: AbortSignal): Promise<void> {
    const { session } = this.#transport;
    for (let failures = 0; !signal.aborted; failures++) {
      let pause = 0;
      try {
        const token = await session.token(signal);
        const { code, openedAt } = await this.#connect(token, signal);
        if (openedAt && Date.now() - openedAt > STABLE_SOCKET_MILLISECONDS) failures = 0;
        // This signs out if the login has ended.
        if (code === LOGGED_OUT) await session.refresh(token, signal);
        // A browser hides why a handshake failed. The same action over HTTP tells, and renews a refused token.
        const options = { signal, retries: 0 };
        if (!openedAt) await this.#connectivity.observe(this.#transport.send("USER_CONNECT_TO_SOCKET", {}, options));
      } catch (error) {
        if (signal.aborted) return;
        // The server answers, and permits a socket, yet none opens.
        if (failures === 4 && hasCode(error, "NO_RECEIVER")) console.warn("rbs: does the proxy pass WebSockets?");
        pause = ((error as RbsError).retryAfterInSeconds ?? 0) * 1000;
        if (hasCode(error, "PERMISSION_DENIED") || hasCode(error, "UNKNOWN_PROJECT")) {
          this.#refuse(error);
          pause = REFUSED_SOCKET_PAUSE_MILLISECONDS;
        }
      }
      await this.#connectivity.pause(pause + backoff(failures), signal);
    }
  }

  /** Opens the socket, and resolves when it has closed. */
  #connect(token: string | undefined, signal: AbortSignal): Promise<{ code?: number; openedAt: number }> {
    return new Promise((resolve) => {
      signal.throwIfAborted();
      const { url, options } = this.#transport.http;
      const socket = new (options.WebSocket ?? WebSocket)(`${url.replace(/^http/, "ws")}/live?auth=${token}`);
      let openedAt = 0;
      let silentBeats = 0;
      const heartbeat = setInterval(() => {
        if (++silentBeats > SILENT_BEATS) end();
        else if (silentBeats > 1) this.#sendSync();
      }, BEAT_MILLISECONDS);
      const end = (code?: number) => {
        clearInterval(heartbeat);
        undo();
        globalThis.removeEventListener?.("offline", drop);
        // The closing handshake of a dead link takes long, so nothing waits for it.
        socket.onmessage = socket.onclose = null;
        socket.close();
        this.connectionId = undefined;
        this.#listener.onClose();
        resolve({ code, openedAt });
      };
      const drop = () => end();
      const undo = onAbort(signal, drop);
      globalThis.addEventListener?.("offline", drop);
      this.#socket = socket;
      // Under Node, an error without a listener is thrown. A close follows it.
      socket.onerror = () => {};
      socket.onclose = (event) => end(event.code);
      socket.onmessage = (event) => {
        const frame = JSON.parse(event.data);
        silentBeats = 0;
        if (frame.type === "ready") {
          openedAt = Date.now();
          this.connectionId = frame.connectionId;
          this.refusal = undefined;
          this.#connectivity.set(true);
          this.#listener.onOpen();
          if (this.#syncs.length) this.#sendSync();
        } else if (frame.type === "synced") {
          this.#synced(frame.id);
        } else {
          this.#listener.onFrame(frame);
        }
      };
    });
  }
}
