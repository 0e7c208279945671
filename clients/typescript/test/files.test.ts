import { createHash, randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import type { Progress } from "../src/index.js";
import { memoryStorage, newClient } from "./support/clients.js";
import { Interceptor, lostReply } from "./support/interceptor.js";
import { newName, visitor } from "./support/users.js";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

const sha256 = (bytes: Uint8Array) => createHash("sha256").update(bytes).digest("hex");

test("a file goes up and down whole, and says how far it is", async () => {
  const { rbs, home } = await visitor();
  const bytes = randomBytes(2_000_000);
  const [up, down]: [Progress[], Progress[]] = [[], []];

  const meta = await rbs.files.upload(`${home}/files/a`, bytes, { onProgress: (each) => up.push(each) });
  const blob = await rbs.files.download(meta.path, { onProgress: (each) => down.push(each) });

  expect([meta.file.sha256, sha256(new Uint8Array(await blob.arrayBuffer()))]).toEqual([sha256(bytes), sha256(bytes)]);
  for (const steps of [up, down]) {
    expect(steps.length).toBeGreaterThan(2);
    expect(steps).toEqual(steps.toSorted((one, other) => one.loaded - other.loaded));
    expect(steps.at(-1)).toEqual({ loaded: bytes.length, total: bytes.length });
  }
});

test("a File gives its name and type, and odd names stay text", async () => {
  const { rbs, home } = await visitor();
  const [path, name] = [`${home}/files/50% ?#ü+`, "a&b=ü.txt"];

  await rbs.files.upload(path, new File(["Hello"], name, { type: "text/plain" }), { data: { caption: "&é" } });

  expect(await rbs.get(path)).toMatchObject({ data: { caption: "&é" }, file: { name, contentType: "text/plain" } });
  const blob = await rbs.files.download(path);
  expect([await blob.text(), blob.type]).toEqual(["Hello", expect.stringMatching(/^text\/plain/)]);
  expect(await (await fetch(await rbs.files.url(path))).text()).toBe("Hello");
});

test("an empty file is a file", async () => {
  const { rbs, home } = await visitor();

  const { path } = await rbs.files.upload(`${home}/files/a`, new Blob([]), { onProgress: () => {} });

  expect((await rbs.files.download(path)).size).toBe(0);
});

test("a thumbnail is downloaded, or has a URL", async () => {
  const { rbs, home } = await visitor();
  const { path } = await rbs.files.upload(`${home}/files/a`, Buffer.from(PIXEL, "base64"), {
    contentType: "image/png",
  });

  const blob = await rbs.files.download(path, { thumbnail: "2x2" });
  const byUrl = await fetch(await rbs.files.url(path, { thumbnail: "2x2", ttlInSeconds: 60 }));

  expect([blob.type, await blob.arrayBuffer()]).toEqual(["image/png", await byUrl.arrayBuffer()]);
  await expect(rbs.files.download(path, { thumbnail: "3x3" })).rejects.toMatchObject({ code: "BAD_REQUEST" });
});

test("a public file needs no login", async () => {
  const { rbs } = await visitor();
  const { path } = await rbs.files.upload(`/public/${newName()}`, new Blob(["for all"]));

  expect(await (await fetch(rbs.files.publicUrl(path))).text()).toBe("for all");
  expect(await (await newClient("app").files.download(path)).text()).toBe("for all");
});

test("an upload whose reply is lost makes one document", async () => {
  const network = new Interceptor();
  const { rbs, home } = await visitor({ fetch: network.fetch });
  network.next("/user/file/", lostReply);

  const { path } = await rbs.files.upload(`${home}/files/{auto}`, new Blob(["once"]), { onProgress: () => {} });

  expect([await rbs.listDocuments(`${home}/files`).toArray(), network.count("/user/file/")]).toEqual([[path], 2]);
});

test("an upload goes again after a refresh", async () => {
  const loginStorage = memoryStorage();
  const { home } = await visitor({ loginStorage });
  for (const [key, text] of loginStorage.items) loginStorage.setItem(key, text.replace('","refresh', 'x","refresh'));
  const rbs = newClient("app", { loginStorage, retries: 0 });

  const { file } = await rbs.files.upload(`${home}/files/a`, randomBytes(1_000_000), { onProgress: () => {} });

  expect(file.size).toBe(1_000_000);
});

test("a refusal names its cause", async () => {
  const { rbs, home } = await visitor({ retries: 0 });
  const [path, small] = [`${home}/files/a`, new Blob(["a"])];
  await rbs.files.upload(path, small);
  const refusals: [string, () => Promise<unknown>][] = [
    ["TOO_LARGE", () => rbs.files.upload(path, new Uint8Array(20_000_000), { onProgress: () => {} })],
    ["ACCESS_DENIED", () => rbs.files.upload("/users/another/files/a", small)],
    ["CONFLICT", () => rbs.files.upload(path, small, { ifNotExist: true })],
    ["BAD_REQUEST", () => rbs.files.upload(path, small, { ifNotExists: true } as object)],
    ["BAD_REQUEST", () => rbs.files.url(path, { ttl: 60 } as object)],
    ["NOT_FOUND", () => rbs.files.download(`${home}/files/none`)],
    ["BAD_REQUEST", () => rbs.files.upload(`${home}/files/b/../a`, small)],
    ["BAD_REQUEST", () => rbs.files.download(`${home}/files/\ud800`)],
    ["BAD_REQUEST", () => rbs.files.upload(path, undefined as never)],
  ];

  for (const [code, call] of refusals) await expect(call()).rejects.toMatchObject({ name: "RbsError", code });
});

test("a transfer is aborted halfway", async () => {
  const { rbs, home } = await visitor();
  const [path, bytes] = [`${home}/files/a`, randomBytes(2_000_000)];
  const halfway = () => {
    const controller = new AbortController();
    return { signal: controller.signal, onProgress: ({ loaded }: Progress) => loaded && controller.abort() };
  };

  await expect(rbs.files.upload(path, bytes, halfway())).rejects.toMatchObject({ code: "ABORTED" });
  expect(await rbs.get(path)).toBeNull();
  await rbs.files.upload(path, bytes);
  await expect(rbs.files.download(path, halfway())).rejects.toMatchObject({ code: "ABORTED" });
});
