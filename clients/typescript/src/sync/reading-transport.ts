import { unlessAborted } from "../abort.js";
import type { AnyData } from "../schema.js";
import { type CallOptions, Transport } from "../transport.js";
import type { Engine } from "./engine.js";

/** The transport of reads. They come after the writes that were made before them, and fall back on offline storage. */
export class ReadingTransport extends Transport {
  readonly #engine: Engine;

  constructor(engine: Engine) {
    super(engine.transport.http, engine.transport.session);
    this.#engine = engine;
  }

  override async send<T>(action: string, payload: AnyData, options: CallOptions = {}): Promise<T> {
    const engine = this.#engine;
    const { store, connectivity } = engine;
    const userId = this.session.user?.userId;
    const written = engine.written({ unlessStalled: true });
    if (written) await unlessAborted(written, options.signal);
    const fromServer = (retries = options.retries) =>
      connectivity.observe(super.send<T>(action, payload, { ...options, retries }));
    const response = await (store ? store.read(action, payload, fromServer) : fromServer());
    this.session.checkUser(userId);
    return response;
  }
}
