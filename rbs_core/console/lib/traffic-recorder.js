// Samples one project's traffic, from the first look at its charts until another project's are opened.

import { poll } from "/console/lib/polling.js";
import { sampleBetween } from "/console/lib/traffic.js";

export const WINDOW_MILLISECONDS = 120_000;
// A longer time between two answers, as when the tab was hidden, breaks the lines.
const MAX_GAP_MILLISECONDS = 10_000;

let recording = null;

/** Calls `listener` with {samples, totals, error}, now and after each measurement, until `signal` aborts. */
export function watchTraffic(api, signal, listener) {
  if (recording?.projectId !== api.projectId) record(api);
  const { events, state } = recording;
  events.addEventListener("measured", () => listener(state), { signal });
  listener(state);
}

export function stopRecording() {
  recording?.stop.abort();
  recording = null;
}

function record(api) {
  stopRecording();
  const [stop, events, state] = [new AbortController(), new EventTarget(), { samples: [] }];
  recording = { projectId: api.projectId, stop, events, state };

  async function measure() {
    const [before, now] = [state.totals, await api.admin("STATS")];
    const isContinuous = before && now.time - before.time <= MAX_GAP_MILLISECONDS;
    const recent = state.samples.filter((sample) => now.time - sample.time <= WINDOW_MILLISECONDS);
    state.samples = [...recent, isContinuous ? sampleBetween(before, now) : { time: now.time }];
    state.totals = now;
  }

  poll(stop.signal, 2000, measure, (error) => {
    state.error = error;
    events.dispatchEvent(new Event("measured"));
  });
}
