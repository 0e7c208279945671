// Run by client.py, with the server's URL, a project and the calls in a round. It prints the table's rows as JSON.
import { createClient } from "@rbs-core/client";
import NodeWebSocket from "ws";

const [url, projectId, samplesAsText] = process.argv.slice(2);
const SAMPLES = Number(samplesAsText);
const ROUNDS = 7;
const WINDOW = 1000;
const NOTE = { title: "A note", text: "Some words. ".repeat(15), tags: ["red", "round"], stars: 3 };

let onFrame = (_text, handle) => handle();

class TimedSocket extends NodeWebSocket {
  emit(event, ...values) {
    const handle = () => super.emit(event, ...values);
    return event === "message" ? onFrame(String(values[0]), handle) : handle();
  }
}

const rbs = createClient({ url, projectId, WebSocket: TimedSocket });
await rbs.auth.signInAnonymously();
const authorization = `Bearer ${await rbs.auth.accessToken()}`;

async function plainCall(name, payload) {
  const request = { method: "POST", headers: { authorization }, body: JSON.stringify(payload) };
  return (await (await fetch(`${url}/user/action/${projectId}/rbs.core.request.${name}`, request)).json())[0].response;
}

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const inMicroseconds = (values) => `${Math.round(median(values)).toLocaleString("en")} µs`;

function microsecondsFor(work) {
  const start = performance.now();
  work();
  return (performance.now() - start) * 1000;
}

/** The rounds of the two ways alternate, so that both meet the same machine. */
async function compareCalls(name, ways) {
  const figures = ways.map(() => ({ cpu: [], wall: [] }));
  for (let round = 0; round < ROUNDS; round++) {
    for (const [place, call] of ways.entries()) {
      const [usage, start] = [process.cpuUsage(), performance.now()];
      for (let sample = 0; sample < SAMPLES; sample++) await call();
      const { user, system } = process.cpuUsage(usage);
      figures[place].cpu.push((user + system) / SAMPLES);
      figures[place].wall.push(((performance.now() - start) * 1000) / SAMPLES);
    }
  }
  return [
    [`${name}: the app's CPU time`, ...figures.map((each) => inMicroseconds(each.cpu))],
    [`${name}: until its answer`, ...figures.map((each) => inMicroseconds(each.wall))],
  ];
}

async function fillWindow() {
  const timed = async (work) => {
    const start = performance.now();
    await work();
    return `${Math.round(performance.now() - start).toLocaleString("en")} ms`;
  };
  const numbers = [...Array(WINDOW).keys()];
  const together = await timed(() => Promise.all(numbers.map((n) => rbs.put(`/window/d${n}`, { ...NOTE, n }))));
  const inTurn = await timed(async () => {
    for (const n of numbers) await plainCall("PUT_DOCUMENT", { path: `/plain/d${n}`, data: { ...NOTE, n } });
  });
  return [["1,000 puts in order, until the last answer", together, inTurn]];
}

/** From a frame's arrival, or a call of `put`, until the watch has its new list. */
async function measureWindow() {
  const watch = rbs.watch("/window", { orderBy: { field: "n" }, limit: WINDOW });
  await watch.ready();
  const move = (sample) => ({ path: `/window/d${(sample * 37) % WINDOW}`, data: { n: (sample * 613) % WINDOW } });
  const [changes, parses, writes] = [[], [], []];
  onFrame = (text, handle) => {
    if (!text.startsWith('{"type":"change"')) return handle();
    changes.push(microsecondsFor(() => handle() && watch.current));
    parses.push(microsecondsFor(() => JSON.parse(text)));
    return true;
  };
  for (let sample = 0; sample < 2 * SAMPLES; sample++) await plainCall("PUT_DOCUMENT", move(sample));
  const rows = [
    ["A change that moves a document in a window of 1,000", inMicroseconds(changes), inMicroseconds(parses)],
  ];
  for (let sample = 0; sample < 2 * SAMPLES; sample++) {
    const { path, data } = move(sample + 7);
    let answer;
    writes.push(
      microsecondsFor(() => {
        answer = rbs.put(path, { n: data.n + 0.5 });
        return watch.current;
      }),
    );
    await answer;
  }
  return [...rows, ["The user's own put, until it shows in that window", inMicroseconds(writes), ""]];
}

const path = "/notes/a";
const rows = [
  ...(await compareCalls("A put", [() => rbs.put(path, NOTE), () => plainCall("PUT_DOCUMENT", { path, data: NOTE })])),
  ...(await compareCalls("A get", [() => rbs.get(path), () => plainCall("DOCUMENT", { path })])),
  ...(await fillWindow()),
  ...(await measureWindow()),
];
rbs.close();
console.log(JSON.stringify(rows));
