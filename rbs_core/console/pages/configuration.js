import { h, refresh } from "/console/lib/dom.js";
import { latestOnly, poll } from "/console/lib/polling.js";
import { actionButton } from "/console/ui/forms.js";
import {
  badge,
  card,
  code,
  errorSlot,
  liveState,
  loading,
  pageHeader,
  records,
  time,
  toast,
} from "/console/ui/parts.js";

const COLUMNS = [
  { title: "Process", cell: ({ name }) => name, kind: "unbroken" },
  { title: "Version", cell: ({ version }) => code(version), kind: "unbroken" },
  { title: "Loaded", cell: ({ loadedAt }) => time(loadedAt), kind: "unbroken" },
  { title: "Last reload", cell: lastReload, kind: "prose" },
];

export function configurationPage({ api, signal }) {
  const [state, errors] = [liveState(), errorSlot()];
  const content = h("div", {}, loading());
  const load = latestOnly(() => api.admin("CONFIGURATION_STATUS"), show);

  function show({ processes }) {
    const disagree = new Set(processes.map(({ version }) => version)).size > 1;
    const warning = disagree && h("p", { class: "notice warn" }, "The processes serve different versions.");
    refresh(
      content,
      h("div", { class: "stack" }, warning, card("Processes", records("Processes", COLUMNS, processes))),
    );
  }

  async function reload() {
    try {
      await api.admin("RELOAD");
      toast("Reloaded.");
    } finally {
      await load().catch(state.show);
    }
  }

  poll(signal, 2000, load, state.show);
  const lead =
    "What each process serves. A reload reads the files again, and a process refuses them if they have faults.";
  const reloader = actionButton("Reload", reload, errors, "primary");
  return [pageHeader("Configuration", lead, state.light, reloader), state.element, errors.element, content];
}

function lastReload({ error }) {
  return error ? h("span", { class: "error-text" }, error) : badge("No faults", "good");
}
