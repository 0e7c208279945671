import { h, refill } from "/console/lib/dom.js";
import { count } from "/console/lib/format.js";
import { compact, toNumber } from "/console/lib/json.js";
import { poll } from "/console/lib/polling.js";
import { button } from "/console/ui/forms.js";
import { chips, code, empty, liveState, loading, muted, pageHeader, records, toast } from "/console/ui/parts.js";

const COLUMNS = [
  { title: "Collection", cell: ({ collection }) => code(collection), kind: "unbroken" },
  { title: "Fields", cell: ({ fields }) => chips(fields) },
  { title: "Calls", cell: ({ calls }) => count(calls), kind: "number" },
  { title: "Milliseconds", cell: ({ milliseconds }) => count(Math.round(toNumber(milliseconds))), kind: "number" },
  { title: "Entry for indexes", cell: ({ index }) => (index ? entryView(index) : muted("None would serve it")) },
];

export function slowQueriesPage({ api, signal }) {
  const state = liveState();
  const list = h("div", { class: "card" }, loading());
  let shown;

  async function load() {
    const { data } = await api.admin("SLOW_QUERIES");
    // Left alone while nothing changes, so that an entry can be selected and copied.
    if (compact(data) === shown) return;
    shown = compact(data);
    const none = empty("No slow queries", "A query that no index serves shows here for a day.", "gauge");
    refill(list, data.length ? records("Slow queries", COLUMNS, data) : none);
  }

  poll(signal, 2000, load, state.show);
  const header = pageHeader("Slow queries", "The costliest queries and counts that no index served.", state.light);
  return [header, state.element, list];
}

/** A line for the list of indexes in a template. JSON is YAML too. */
function entryView(index) {
  const text = `- ${compact(index)}`;
  const line = code(text);

  async function copy() {
    getSelection().selectAllChildren(line);
    try {
      await navigator.clipboard.writeText(text);
      toast("Copied. Paste it under indexes in the template.");
    } catch {
      // A page that is served over plain HTTP has no clipboard.
      toast("It is selected. Copy it with the keyboard.");
    }
  }

  return h("div", { class: "entry" }, line, button("Copy", copy, "small", { "aria-label": `Copy ${text}` }));
}
