import { ONCE } from "/console/lib/api.js";
import { h, refill } from "/console/lib/dom.js";
import { compact } from "/console/lib/json.js";
import { latestOnly, poll } from "/console/lib/polling.js";
import { openDialog } from "/console/ui/dialog.js";
import { button } from "/console/ui/forms.js";
import {
  badge,
  code,
  empty,
  hint,
  liveState,
  loading,
  muted,
  pageHeader,
  records,
  time,
  toast,
} from "/console/ui/parts.js";

export function schedulesPage({ api, signal }) {
  const state = liveState();
  const list = h("div", { class: "card" }, loading());
  const load = latestOnly(() => api.admin("LIST_SCHEDULES"), show);
  const columns = [
    { title: "Schedule", cell: ({ id, serviceId }) => [id, hint(serviceId)], kind: "unbroken" },
    { title: "Cron", cell: ({ cron, timeZone }) => [code(cron), hint(timeZone)], kind: "unbroken" },
    { title: "Next run", cell: ({ nextAt }) => time(nextAt) },
    { title: "Last run", cell: ({ lastAt }) => (lastAt ? time(lastAt) : muted("Never")) },
    { title: "Last status", cell: lastStatus },
    { title: h("span", { class: "unseen" }, "Tools"), cell: runButton, kind: "number" },
  ];
  let shown;

  function show({ data }) {
    // Left alone while nothing changes, so that a dialog can give the focus back to its button.
    if (compact(data) === shown) return;
    shown = compact(data);
    const none = empty("No schedules", "List them under schedules in a service's manifest.", "clock");
    refill(list, data.length ? records("Schedules", columns, data) : none);
  }

  function runButton(schedule) {
    const label = `Run ${schedule.id} of ${schedule.serviceId} now`;
    return button("Run now", () => confirmRun(schedule), "small", { "aria-label": label });
  }

  function confirmRun({ serviceId, id }) {
    openDialog({
      title: "Run this schedule now?",
      content: h("p", {}, code(serviceId), " gets one extra run of ", code(id), ". Its due times stay as they are."),
      verb: "Run",
      async action() {
        await api.admin("RUN_SCHEDULE", { serviceId, id }, ONCE);
        toast("The run is queued.");
        await load().catch(state.show);
      },
    });
  }

  poll(signal, 2000, load, state.show);
  const lead = "What core runs by the clock. Times are shown in this browser's time zone.";
  return [pageHeader("Schedules", lead, state.light), state.element, list];
}

function lastStatus({ lastAt, lastStatus }) {
  if (lastStatus === null) return lastAt ? badge("Waiting") : muted("–");
  return badge(String(lastStatus), lastStatus < 300 ? "good" : "bad");
}
