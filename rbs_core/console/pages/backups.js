import { ONCE_AND_SLOW } from "/console/lib/api.js";
import { h, refresh } from "/console/lib/dom.js";
import { size } from "/console/lib/format.js";
import { latestOnly, poll } from "/console/lib/polling.js";
import { actionButton } from "/console/ui/forms.js";
import {
  badge,
  card,
  code,
  empty,
  errorSlot,
  liveState,
  loading,
  muted,
  padded,
  pageHeader,
  properties,
  records,
  time,
  toast,
} from "/console/ui/parts.js";

// Each look lists the location, which S3 charges for.
const POLL_MILLISECONDS = 10_000;

const COLUMNS = [
  { title: "Backup", cell: ({ name }) => code(name) },
  { title: "Made", cell: ({ madeAt }) => time(madeAt) },
  { title: "Size", cell: ({ bytes }) => size(bytes), kind: "number" },
];

export function backupsPage({ api, signal }) {
  const [state, errors] = [liveState(), errorSlot()];
  const content = h("div", {}, loading());
  const starter = actionButton("Back up now", backUp, errors, "primary", { disabled: true });
  const progress = h("span", { class: "muted slot", role: "status" });
  const load = latestOnly(() => api.admin("LIST_BACKUPS"), show);

  function show(backups) {
    starter.disabled = !backups.schedule;
    refresh(content, backups.schedule ? backupsView(backups) : notConfigured());
  }

  async function backUp() {
    progress.textContent = "Backing up…";
    try {
      await api.admin("BACK_UP", {}, ONCE_AND_SLOW);
      toast("Backed up.");
    } finally {
      progress.textContent = "";
      await load().catch(state.show);
    }
  }

  poll(signal, POLL_MILLISECONDS, load, state.show);
  const lead = "Copies of the whole store, with every project and its files.";
  return [pageHeader("Backups", lead, state.light, progress, starter), state.element, errors.element, content];
}

/** For the overview. It is empty while backups exist and the last attempt succeeded. */
export function backupWarning({ api, href, signal }) {
  const element = h("div", { class: "slot" });

  async function load() {
    const warning = warningAbout(await api.admin("LIST_BACKUPS"));
    if (!warning) return element.replaceChildren();
    const link = h("a", { href: href("backups") }, "See Backups");
    refresh(element, h("p", { class: "notice warn" }, h("strong", {}, warning), " ", link));
  }

  // The charts say when the server cannot be reached.
  poll(signal, 6 * POLL_MILLISECONDS, load, () => {});
  return element;
}

function warningAbout({ data, lastError, schedule }) {
  if (!schedule) return "There are no backups, as none are configured.";
  if (lastError) return "Backups are failing.";
  return data.length ? null : "There are no backups yet.";
}

function notConfigured() {
  const advice = ["Start the server with ", code("--backup-url"), " to back up each day to a folder or to S3."];
  return h("div", { class: "card" }, empty("No backups are configured", advice, "archive"));
}

function backupsView({ data, lastError, schedule }) {
  const status = properties({
    "Last success": data.length ? time(data[0].madeAt) : muted(lastError ? "None found" : "None yet"),
    "Last error": lastError ? h("span", { class: "error-text" }, lastError) : muted("None"),
    Next: schedule.isRunning ? badge("Running now", "good") : time(schedule.nextAt),
    Schedule: [code(schedule.cron), muted(` keeping the newest ${schedule.keep}`)],
    Location: code(schedule.location),
  });
  const list = data.length > 0 && card("Kept backups", records("Backups", COLUMNS, data));
  return h("div", { class: "stack" }, card("Status", padded(status)), list);
}
