/** Answers a get or a query from what is stored, when the server cannot be reached. */
import type { Doc } from "../documents.js";
import type { RbsError } from "../errors.js";
import type { AnyData, AnyValue } from "../schema.js";
import { isUnreachable } from "../sync/connectivity.js";
import type { Engine } from "../sync/engine.js";
import { Selection } from "../sync/selection.js";
import type { UserStore } from "../sync/store.js";

// Starts the tokens of pages that came from storage. Each goes on with the place of the next document.
const TOKEN_PREFIX = "stored:";

export async function read(
  store: UserStore,
  engine: Engine,
  action: string,
  payload: AnyData,
  fromServer: (retries?: number) => Promise<AnyValue>,
): Promise<AnyValue> {
  const isGet = action === "DOCUMENT" || action === "rbs.core.get.DOCUMENT";
  const token: string | undefined = payload._paginationToken;
  const isStoredPage = token?.startsWith(TOKEN_PREFIX);
  const isQuery = action === "QUERY_DOCUMENTS" && payload.search === undefined && (!token || isStoredPage);
  if (!isGet && !isQuery) return fromServer();

  const selection = new Selection(payload.path, payload);
  async function fromStorage() {
    const stored = (await store.load(selection)) ?? [];
    // Another user may have signed in meanwhile.
    if (engine.store !== store) return undefined;
    return isGet ? storedDocument(engine, selection, stored) : storedPage(engine, selection, stored, payload);
  }

  if (isStoredPage || !engine.connectivity.online) {
    const answer = await fromStorage();
    if (answer !== undefined) {
      // Nothing else may be there to notice that the server is back.
      if (!isStoredPage) fromServer(0).catch(() => {});
      return answer;
    }
  }
  try {
    const response = await fromServer();
    if (action === "DOCUMENT") store.save(response);
    return response;
  } catch (error) {
    const { code } = error as RbsError;
    if (isGet && code === "NOT_FOUND") store.replace(selection, []);
    if (code === "ACCESS_DENIED") store.forget(selection.path);
    const answer = isUnreachable(error) ? await fromStorage() : undefined;
    if (answer === undefined) throw error;
    return answer;
  }
}

function storedDocument(engine: Engine, { path }: Selection, [stored]: Doc[]): Doc | null | undefined {
  const document = engine.local.over(path, engine.watched(path) ?? stored);
  return document && { ...document, fromCache: true };
}

/** Undefined if nothing is stored, since an empty page would claim that there is nothing. */
function storedPage(engine: Engine, selection: Selection, stored: Doc[], payload: AnyData) {
  const { limit = Infinity, select, _paginationToken: token } = payload;
  const documents = engine.local.overlay(selection, stored);
  if (!stored.length && !documents.length && !token) return undefined;
  const start = Number(token?.slice(TOKEN_PREFIX.length) ?? 0);
  const end = start + limit;
  const selected = (data: AnyData) => Object.fromEntries(Object.entries(data).filter(([key]) => select.includes(key)));
  return {
    data: documents
      .slice(start, end)
      .map((document) => ({ ...document, data: select ? selected(document.data) : document.data, fromCache: true })),
    _paginationToken: end < documents.length ? TOKEN_PREFIX + end : null,
  };
}
