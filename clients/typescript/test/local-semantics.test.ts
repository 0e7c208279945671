/** What the client works out by itself equals what the server does, for seeded random documents and queries. */
import { expect, test } from "vitest";
import type { AnyData, Doc } from "../src/index.js";
import { patched } from "../src/sync/patch.js";
import { Selection } from "../src/sync/selection.js";
import { admin } from "./support/clients.js";
import { put, seeded, serverResult } from "./support/watching.js";

const NUMBERS = [0, 1, -1, 2, 0.1, 0.2, -0.7, 1.1, 1e-7, 123_456.789, 1e15];
const TEXTS = ["", "a", "ab", "B", "1", "é", "\uffff", "😀", "😁", "a\u0000"];
const SCALARS = [...NUMBERS, ...TEXTS, true, false];
const VALUES = [...SCALARS, [], [1, "a", true], [{ x: 1, y: 2 }, null], {}, { b: 1 }, { b: null }, { b: "a", c: [1] }];
const KEYS = ["a", "n", "constructor", "__proto__"];
const FIELDS = [...KEYS, "a.b", "a.c", "n.0", "a.length"];

test("a put changes data as on the server, and fails where it does", async () => {
  const { next, pick } = seeded(1);
  const items = () => [pick(VALUES), pick([1, { y: 2, x: 1 }, null])];
  const operations = [
    () => ({ SET: pick([...VALUES, null]) }),
    () => ({ UNSET: true }),
    () => ({ INCREMENT: pick(NUMBERS) }),
    () => ({ UNION: items() }),
    () => ({ REMOVE: items() }),
  ];
  const path = "/open/semantics/puts/a";
  let data: AnyData | undefined;
  let conflicts = 0;
  for (let round = 0; round < 200; round++) {
    const patch = {
      data: next() < 0.4 ? { [pick(KEYS)]: pick([...VALUES, null]) } : {},
      increment: next() < 0.4 ? { [pick([...KEYS, "a.b"])]: pick(NUMBERS) } : {},
      update: next() < 0.7 ? { [pick(FIELDS)]: pick(operations)() } : {},
      replace: next() < 0.1,
    };
    const what = JSON.stringify({ data, patch });
    const error = await admin("sync", "PUT_DOCUMENT", { path, ...patch }).then(() => undefined, String);
    if (error) {
      expect(error).toContain("CONFLICT");
      expect(() => patched(data, patch), what).toThrow();
      conflicts++;
    } else {
      data = patched(data, patch);
      expect(data, what).toEqual((await admin("sync", "DOCUMENT", { path })).data);
    }
  }
  expect(conflicts).toBeGreaterThan(20);
  expect(conflicts).toBeLessThan(200);
});

test("a query selects and orders as on the server", async () => {
  const { next, pick } = seeded(2);
  const path = "/open/semantics/queries";
  for (let n = 0; n < 80; n++) await put(`${path}/d${n % 60}`, { [pick(KEYS)]: pick(VALUES), a: pick(VALUES) });
  const all = await serverResult(path);
  const moment = () => pick(all).updatedAt.replace("Z", pick(["Z", "4Z", "+00:00", "000-00:00"]));
  const ordering = () => pick(["GT", "GTE", "LT", "LTE"]);
  const conditions: (() => AnyData)[] = [
    () => ({ [pick(FIELDS)]: { [pick(["EQ", "NE", "CONTAINS"])]: pick(SCALARS) } }),
    () => ({ [pick([...FIELDS, "_documentKey"])]: { [ordering()]: pick([...NUMBERS, ...TEXTS, "d3"]) } }),
    () => ({ [pick(FIELDS)]: { [pick(["IN", "NIN"])]: [pick(SCALARS), pick(SCALARS)] } }),
    () => ({ [pick([...FIELDS, "createdAt"])]: { EX: next() < 0.5 } }),
    () => ({ [pick(FIELDS)]: { STARTS_WITH: pick(TEXTS) } }),
    () => ({ "a.b": { [pick(["EQ", "NE"])]: null } }),
    () => ({ [pick(["createdAt", "updatedAt"])]: { [pick([ordering(), "EQ", "NE"])]: moment() } }),
  ];
  const paths = (documents: Doc[]) => documents.map((document) => document.path);
  for (let round = 0; round < 200; round++) {
    const [first, second] = [pick(conditions)(), pick(conditions)()];
    const where = pick([{}, first, first, { OR: [first, second] }, { AND: [first, { OR: [second] }] }]);
    const fields = new Set([0, 1].map(() => pick([...FIELDS, "a", "createdAt", "updatedAt", "_documentKey"])));
    const query = { where, orderBy: [...fields].map((field) => ({ field, descending: next() < 0.5 })) };
    const selection = new Selection(path, query);
    const local = all.filter((each) => selection.matches(each)).sort((a, b) => selection.compare(a, b));
    expect(paths(local), JSON.stringify(query)).toEqual(paths(await serverResult(path, query)));
  }
});
