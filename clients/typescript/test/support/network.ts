import NodeWebSocket from "ws";

export type Fate = "delivered" | "request lost" | "reply lost";

/** The `fetch` and `WebSocket` of one client, which reach the real server unless a test gets in their way. */
export class Network {
  /** Each action that was tried, in order. */
  readonly calls: { action: string; key: string | undefined }[] = [];
  /** Decides what becomes of a call. */
  fate: (action: string) => Fate = () => "delivered";
  /** Holds up a reply, or each frame, until it resolves. Frames keep their order. */
  beforeReply: (action: string) => unknown = () => {};
  beforeFrame: () => unknown = () => {};
  /** The sockets that have been opened, and have not closed. */
  readonly sockets = new Set<NodeWebSocket>();
  #isDown = false;

  get options() {
    const network = this;
    class Socket extends NodeWebSocket {
      #last: Promise<unknown> = Promise.resolve();

      constructor(url: string) {
        super(url);
        network.sockets.add(this);
        this.on("close", () => network.sockets.delete(this));
        if (network.#isDown) this.terminate();
      }

      override emit(event: string, ...values: unknown[]): boolean {
        if (event !== "message") return super.emit(event, ...values);
        this.#last = this.#last.then(network.beforeFrame).then(() => super.emit(event, ...values));
        return true;
      }
    }
    return { fetch: this.#fetch, WebSocket: Socket as unknown as typeof WebSocket };
  }

  /** The writes among the calls. */
  get writes(): string[] {
    return this.calls.map((call) => call.action).filter((action) => /^(PUT|DELETE|WRITE)_/.test(action));
  }

  dropSockets(): void {
    for (const socket of this.sockets) socket.terminate();
  }

  goDown(): void {
    this.#isDown = true;
    this.dropSockets();
  }

  comeBack(): void {
    this.#isDown = false;
  }

  readonly #fetch: typeof fetch = async (url, init) => {
    const action = /[A-Z_]+$/.exec(String(url))?.[0] ?? "";
    this.calls.push({ action, key: new Headers(init?.headers).get("idempotency-key") ?? undefined });
    const fate = this.#isDown ? "request lost" : this.fate(action);
    if (fate === "request lost") throw new TypeError("fetch failed");
    const response = await fetch(url, init);
    const body = await response.arrayBuffer();
    await this.beforeReply(action);
    if (fate === "reply lost") throw new TypeError("fetch failed");
    return new Response(body, response);
  };
}

/** A promise that the test resolves. */
export function gate(): Promise<void> & { open(): void } {
  let open = () => {};
  const promise = new Promise<void>((resolve) => {
    open = resolve;
  });
  return Object.assign(promise, { open });
}
