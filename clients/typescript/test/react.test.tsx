// biome-ignore-all lint/correctness/noComponentHookFactories: each test makes its components once.
import { Window } from "happy-dom";
import { type ReactNode, StrictMode } from "react";
import { createRoot, hydrateRoot } from "react-dom/client";
import { renderToString } from "react-dom/server";
import { expect, onTestFinished, test, vi } from "vitest";
import NodeWebSocket from "ws";
import { createHooks } from "../src/react.js";
import { admin, newClient } from "./support/clients.js";

// Only what React needs of a page, so that the client keeps Node's own fetch.
const page = new Window();
vi.stubGlobal("window", page);
const newElement = () => page.document.createElement("div") as unknown as HTMLElement;

/** A signed-in client, its hooks, and the types of the frames that it sends. */
async function start() {
  const frames: string[] = [];
  class RecordingSocket extends NodeWebSocket {
    override send(text: string) {
      frames.push(JSON.parse(text).type);
      super.send(text);
    }
  }
  const rbs = newClient("hooks", { WebSocket: RecordingSocket as unknown as typeof WebSocket });
  const home = `/users/${(await rbs.auth.signInAnonymously()).userId}`;
  const sent = (type: string) => frames.filter((each) => each === type).length;
  return { rbs, home, sent, ...createHooks(rbs) };
}

function mount(node: ReactNode) {
  const root = createRoot(newElement());
  const render = (next: ReactNode) => root.render(<StrictMode>{next}</StrictMode>);
  onTestFinished(() => root.unmount());
  render(node);
  return render;
}

/** A component that calls a hook, and keeps the argument and result of each render. */
function probe<Argument, Result>(useHook: (argument: Argument) => Result) {
  const renders: { argument: Argument; result: Result }[] = [];
  function Probe({ argument }: { argument: Argument }) {
    renders.push({ argument, result: useHook(argument) });
    return null;
  }
  return { Probe, renders, latest: () => renders.at(-1)?.result };
}

const put = (path: string, data: object) => admin("hooks", "PUT_DOCUMENT", { path, data });

test("components share one watch under StrictMode, and the last to leave closes it", async () => {
  const { home, sent, useDocument } = await start();
  const { Probe, latest } = probe((path: string) => useDocument(path));
  const render = mount([1, 2].map((key) => <Probe key={key} argument={home} />));
  await expect.poll(latest).toMatchObject({ loading: false, document: null });

  await put(home, { name: "Ada" });
  await expect.poll(() => latest()?.document?.data).toEqual({ name: "Ada" });
  expect([sent("watch"), sent("unwatch")]).toEqual([1, 0]);

  render(null);
  await expect.poll(() => sent("unwatch")).toBe(1);
});

test("a changed query never shows the last one's documents, and an equal one keeps its watch", async () => {
  const { home, sent, useCollection } = await start();
  for (const color of ["red", "blue"]) await put(`${home}/notes/${color}`, { color });
  const { Probe, renders, latest } = probe((color: string) =>
    useCollection(color ? `${home}/notes` : null, { where: { color: { EQ: color } } }),
  );
  const render = mount(<Probe argument="" />);
  await expect.poll(latest).toMatchObject({ loading: false, documents: [] });

  for (const color of ["red", "red", "blue"]) {
    const before = renders.length;
    render(<Probe argument={color} />);
    await expect.poll(() => renders.length > before && latest()?.documents[0]?.data.color).toBe(color);
  }

  expect(renders.filter(({ argument, result }) => result.documents.some((doc) => doc.data.color !== argument))).toEqual(
    [],
  );
  expect(sent("watch")).toBe(2);
});

test("loadMore widens only its own component's window, also as a click's handler", async () => {
  const { home, useCollection } = await start();
  for (const n of [1, 2, 3]) await put(`${home}/notes/${n}`, { n });
  const useWindow = () => useCollection(`${home}/notes`, { orderBy: { field: "n" }, limit: 2 });
  const [first, second] = [probe(useWindow), probe(useWindow)];
  mount([<first.Probe key={1} argument={0} />, <second.Probe key={2} argument={0} />]);
  await expect.poll(() => first.latest()?.hasMore && second.latest()?.hasMore).toBe(true);

  const kept = first.latest()?.documents[0];
  await first.latest()?.loadMore(new Event("click") as never);

  await expect.poll(() => first.latest()?.documents.length).toBe(3);
  expect(first.latest()?.documents[0]).toBe(kept);
  expect(second.latest()?.documents).toHaveLength(2);
});

test("no render shows the next user what was read for the last", async () => {
  const { rbs, home, useUser, useDocument, useCount } = await start();
  await put(`${home}/notes/a`, { text: "private" });
  const { Probe, renders, latest } = probe(() => ({
    isOwner: `/users/${useUser()?.userId}` === home,
    note: useDocument(`${home}/notes/a`),
    notes: useCount(`${home}/notes`),
  }));
  mount(<Probe argument={0} />);
  await expect.poll(latest).toMatchObject({ note: { document: { data: { text: "private" } } }, notes: { count: 1 } });

  await rbs.auth.signOut();
  await rbs.auth.signInAnonymously();

  const denied = { error: { code: "ACCESS_DENIED" } };
  await expect.poll(latest).toMatchObject({ note: denied, notes: denied });
  expect(renders.filter(({ result }) => !result.isOwner && (result.note.document || result.notes.count))).toEqual([]);
});

test("a bad path is an error in the result, and does not break the page", async () => {
  const { useDocument } = await start();
  const { Probe, latest } = probe((path: string) => useDocument(path));
  mount(<Probe argument="/users" />);

  await expect.poll(latest).toMatchObject({ loading: false, error: { code: "BAD_REQUEST" } });
});

test("a write shows at once as pending, and a count follows at its refresh", async () => {
  const { rbs, home, useCollection, useCount, useStatus } = await start();
  const { Probe, renders, latest } = probe(() => ({
    notes: useCollection(`${home}/notes`),
    total: useCount(`${home}/notes`, { sum: ["n"] }),
    status: useStatus(),
  }));
  mount(<Probe argument={0} />);
  await expect.poll(latest).toMatchObject({ notes: { loading: false }, total: { count: 0 } });

  await rbs.add(`${home}/notes`, { n: 5 });
  await latest()?.total.refresh();

  await expect.poll(latest).toMatchObject({ total: { count: 1, sum: { n: 5 } }, status: { pending: [] } });
  expect(renders.some(({ result }) => result.notes.documents[0]?.pending && result.status.pending.length)).toBe(true);
});

test("a file's URL follows its version, and is renewed before it ends", async () => {
  const { rbs, home, useFileUrl } = await start();
  const path = `${home}/files/a`;
  const { Probe, latest } = probe((version: string) => useFileUrl(path, { version }));
  const content = async () => (await fetch(latest()?.url ?? "data:,")).text();
  const render = mount(null);
  for (const text of ["first", "second"]) {
    render(<Probe argument={(await rbs.files.upload(path, new Blob([text]))).file.sha256} />);
    await expect.poll(content).toBe(text);
  }

  const brief = probe(() => useFileUrl(path, { ttlInSeconds: 1 }));
  render(<brief.Probe argument={0} />);
  await expect.poll(() => new Set(brief.renders.flatMap(({ result }) => result.url ?? [])).size).toBeGreaterThan(1);
});

test("a server renders the loading state without a call, and a signed-in page hydrates it", async () => {
  const { home, sent, useUser, useDocument, useStatus } = await start();
  await put(home, { name: "Ada" });
  function Page() {
    const [user, { document, loading }, { online }] = [useUser(), useDocument(home), useStatus()];
    return <p>{`${user ? "in" : "out"} ${online} ${loading ? "loading" : document?.data.name}`}</p>;
  }
  const element = newElement();
  element.innerHTML = renderToString(<Page />);
  expect([element.textContent, sent("watch")]).toEqual(["out true loading", 0]);

  const onRecoverableError = vi.fn();
  const root = hydrateRoot(element, <Page />, { onRecoverableError });
  onTestFinished(() => root.unmount());

  await expect.poll(() => element.textContent).toBe("in true Ada");
  expect(onRecoverableError).not.toHaveBeenCalled();
});
