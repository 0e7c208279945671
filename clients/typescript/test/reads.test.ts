import { expect, test } from "vitest";
import { admin, newClient, sharedServer } from "./support/clients.js";
import { Interceptor } from "./support/interceptor.js";
import { newName, visitor } from "./support/users.js";

/** A user with the notes n0 to n6. */
async function withNotes() {
  const network = new Interceptor();
  const { rbs, home } = await visitor({ fetch: network.fetch });
  const notes: string = `${home}/notes`;
  const writes = Array.from({ length: 7 }, (_, n) => ({
    put: { path: `${notes}/n${n}`, data: { n, odd: n % 2 === 1, text: n === 3 ? "green tea" : "milk" } },
  }));
  await admin("app", "WRITE_BATCH", { writes });
  return { rbs, home, notes, network };
}

test("a document comes with its meta, and a missing one is null", async () => {
  const { rbs, notes } = await withNotes();

  const note = await rbs.get(`${notes}/n1`);

  expect(note).toEqual(await admin("app", "DOCUMENT", { path: `${notes}/n1` }));
  expect(await rbs.get(`${notes}/n1`, { consistent: true })).toEqual(note);
  expect(await rbs.get(`${notes}/none`)).toBeNull();
  await expect(rbs.get("/users/another/notes/n1")).rejects.toMatchObject({ code: "ACCESS_DENIED" });
});

test("a wrong URL does not pass for a missing document", async () => {
  const rbs = newClient("app", { url: `${sharedServer.url}/wrong` });

  await expect(rbs.get("/public/a")).rejects.toMatchObject({ code: "NOT_FOUND", status: 404 });
});

test("a public document is read with no login, and from the cache only if that is asked for", async () => {
  const [rbs, path] = [newClient("app"), `/public/${newName()}`];
  await admin("app", "PUT_DOCUMENT", { path, data: { n: 1 } });
  await rbs.get(path, { cacheTtlInSeconds: 60 });
  await admin("app", "PUT_DOCUMENT", { path, data: { n: 2 } });

  expect((await rbs.get(path, { cacheTtlInSeconds: 60 }))?.data).toEqual({ n: 1 });
  expect((await rbs.get(path))?.data).toEqual({ n: 2 });
});

test("a query filters, sorts, selects and searches", async () => {
  const { rbs, notes } = await withNotes();

  const odd = rbs.query(notes, {
    where: { odd: { EQ: true } },
    orderBy: { field: "n", descending: true },
    select: ["n"],
  });

  expect((await odd.toArray()).map((note) => note.data)).toEqual([{ n: 5 }, { n: 3 }, { n: 1 }]);
  expect(await rbs.query(notes, { search: "gre" }).toArray()).toMatchObject([{ path: `${notes}/n3` }]);
});

test("a query fetches a page only when it is reached, and no more than its limit", async () => {
  const { rbs, notes, network } = await withNotes();
  const pagesAtEach = [];

  for await (const note of rbs.query(notes, { pageSize: 2, limit: 5 })) {
    pagesAtEach.push([note.data.n, network.count("QUERY_DOCUMENTS")]);
  }

  expect(pagesAtEach.join(" ")).toBe("0,1 1,1 2,2 3,2 4,3");
  expect(network.count("QUERY_DOCUMENTS")).toBe(3);
});

test("a page's token leads to the next page", async () => {
  const { rbs, notes } = await withNotes();
  const query = rbs.query(notes, { pageSize: 4 });

  const first = await query.page();
  const second = await query.page(first.nextToken);

  expect([...first.items, ...second.items]).toEqual(await query.toArray());
  expect([first.items.length, second.nextToken]).toEqual([4, null]);
});

test("a mistake in a query is refused, and never widens it", async () => {
  const { rbs, notes } = await withNotes();
  const mistakes = [{ wher: {} }, { where: { n: { EQ: undefined } } }, { limit: 0 }];

  for (const options of mistakes) {
    await expect(rbs.query(notes, options as object).toArray()).rejects.toMatchObject({ code: "BAD_REQUEST" });
    await expect(rbs.get(`${notes}/n1`, options as object)).rejects.toMatchObject({ code: "BAD_REQUEST" });
    await expect(rbs.count(notes, options as object)).rejects.toMatchObject({ code: "BAD_REQUEST" });
  }
});

test("a count sums and groups", async () => {
  const { rbs, notes } = await withNotes();

  expect(await rbs.count(notes, { where: { n: { GT: 0 } }, sum: ["n"], groupBy: "odd" })).toEqual({
    count: 6,
    sum: { n: 21 },
    groups: [
      { value: false, count: 3, sum: { n: 12 } },
      { value: true, count: 3, sum: { n: 9 } },
    ],
  });
});

test("listings give paths", async () => {
  const { rbs, home, notes } = await withNotes();

  const newest = rbs.listDocuments(notes, { startFromNewest: true, pageSize: 1, limit: 2 });

  expect(await newest.toArray()).toEqual([`${notes}/n6`, `${notes}/n5`]);
  expect(await rbs.listCollections(home).toArray()).toEqual([notes]);
});

test("reads carry no idempotency key, so the server stores nothing for them", async () => {
  const { rbs, home, notes, network } = await withNotes();

  await Promise.all([
    rbs.get(home),
    rbs.get(home, { consistent: true }),
    rbs.get(home, { cacheTtlInSeconds: 60 }),
    rbs.query(notes).page(),
    rbs.count(notes),
    rbs.listDocuments(notes).page(),
    rbs.account.get(),
  ]);

  expect(network.requests.filter(({ headers }) => headers.has("idempotency-key"))).toEqual([]);
});
