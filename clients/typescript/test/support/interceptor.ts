type Fault = (send: () => Promise<Response>, signal?: AbortSignal | null) => Promise<Response>;

/** A `fetch` that records each request, and lets a test put faults in the way of the next ones. */
export class Interceptor {
  readonly requests: { url: string; headers: Headers }[] = [];
  readonly #faults: { part: string; fault: Fault }[] = [];

  readonly fetch: typeof fetch = (url, init) => {
    this.requests.push({ url: String(url), headers: new Headers(init?.headers) });
    const position = this.#faults.findIndex(({ part }) => String(url).includes(part));
    const [next] = position < 0 ? [] : this.#faults.splice(position, 1);
    return next ? next.fault(() => fetch(url, init), init?.signal) : fetch(url, init);
  };

  /** Each fault meets one request whose URL holds `part`. */
  next(part: string, ...faults: Fault[]): void {
    this.#faults.push(...faults.map((fault) => ({ part, fault })));
  }

  /** Keeps back the reply to one request. `arrived` says that the server has answered. */
  hold(part: string): { arrived: Promise<void>; release: () => void } {
    let release = () => {};
    const released = new Promise<void>((resolve) => {
      release = resolve;
    });
    const arrived = new Promise<void>((resolve) => {
      this.next(part, async (send) => {
        const response = await send();
        resolve();
        await released;
        return response;
      });
    });
    return { arrived, release };
  }

  count(part: string): number {
    return this.requests.filter(({ url }) => url.includes(part)).length;
  }
}

export const unreachable: Fault = () => Promise.reject(new TypeError("fetch failed"));

export const lostReply: Fault = async (send) => {
  await (await send()).arrayBuffer();
  throw new TypeError("fetch failed");
};

export const silence: Fault = (_, signal) =>
  new Promise((_, reject) => signal?.addEventListener("abort", () => reject(signal.reason)));

export const proxyPage =
  (status: number): Fault =>
  async () =>
    new Response("<h1>From the proxy</h1>", { status });
