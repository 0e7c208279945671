import { createMyAccount, type MyAccount } from "./account.js";
import { type Auth, createAuth } from "./auth.js";
import type { Batches } from "./batches.js";
import { type Calls, createCalls } from "./calls.js";
import { createFiles, type Files } from "./files.js";
import { Http } from "./http.js";
import type { ClientOptions } from "./options.js";
import { createReads, type Reads } from "./reads.js";
import type { AnyProject, ProjectTypes } from "./schema.js";
import { Session } from "./session.js";
import type { Live, Writes } from "./sync/api.js";
import { Engine } from "./sync/engine.js";
import { createLive } from "./sync/live.js";
import { ReadingTransport } from "./sync/reading-transport.js";
import { createWrites } from "./sync/writes.js";
import { Transport } from "./transport.js";

/** One user's client of one project. `P` is the type that `rbs-core types` prints. */
export interface Client<P extends ProjectTypes = AnyProject> extends Reads<P>, Writes<P>, Live<P>, Calls<P> {
  readonly auth: Auth;
  readonly account: MyAccount;
  readonly files: Files<P>;
  /** Aborts every call and closes every watch. The login stays stored. */
  close(): void;
}

/** Makes a client. It opens no connection until it is used. */
export function createClient<P extends ProjectTypes = AnyProject>(options: ClientOptions): Client<P> {
  return assembleClient(new Http(options), options.offline?.Batches);
}

export function assembleClient<P extends ProjectTypes>(http: Http, BatchSender?: typeof Batches): Client<P> {
  const transport = new Transport(http, new Session(http, http.options.loginStorage));
  const engine = new Engine(transport, BatchSender);
  const client = {
    auth: createAuth(transport),
    account: createMyAccount(transport),
    files: createFiles(transport),
    ...createReads(new ReadingTransport(engine)),
    ...createWrites(engine),
    ...createLive(engine),
    ...createCalls(transport),
    close: () => http.close(),
  } satisfies Record<keyof Client, unknown>;
  // The parts take any path and any data. A project's types exist for the compiler alone.
  return client as unknown as Client<P>;
}
