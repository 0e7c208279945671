import { type RetryOptions, splitOptions } from "./http.js";
import type { Transport } from "./transport.js";

export interface PagingOptions extends RetryOptions {
  /** The most items to give in all. */
  limit?: number;
  /** The most items to fetch at once. The default, and the most, is 1,000. */
  pageSize?: number;
}

export interface Page<T> {
  items: T[];
  /** Gives the next page. It is null on the last. */
  nextToken: string | null;
}

/** The result of a query or a listing. Nothing is fetched until it is read, and each reading starts afresh. */
export interface Pages<T> extends AsyncIterable<T> {
  /** All the items, up to `limit`. */
  toArray(): Promise<T[]>;
  /** The first page, or the one that an earlier page's `nextToken` names. */
  page(token?: string | null): Promise<Page<T>>;
}

/** Pages through an action. The options that are not about paging go in its payload. */
export function pagesOf<T>(transport: Transport, action: string, path: string, options: PagingOptions = {}): Pages<T> {
  const [{ limit = Infinity, pageSize = Infinity, ...payload }, call] = splitOptions(options);

  async function page(token?: string | null, wanted = limit): Promise<Page<T>> {
    const size = Math.min(wanted, pageSize);
    const { data, _paginationToken } = await transport.send<{ data: T[]; _paginationToken: string | null }>(
      action,
      { ...payload, path, limit: size === Infinity ? undefined : size, _paginationToken: token ?? undefined },
      call,
    );
    return { items: data, nextToken: _paginationToken };
  }

  async function* items(): AsyncGenerator<T> {
    let token: string | null = null;
    let wanted = limit;
    do {
      const next: Page<T> = await page(token, wanted);
      yield* next.items;
      wanted -= next.items.length;
      token = next.nextToken;
    } while (token && wanted > 0);
  }

  return {
    [Symbol.asyncIterator]: items,
    page: (token) => page(token),
    async toArray() {
      const all = [];
      for await (const item of items()) all.push(item);
      return all;
    },
  };
}
