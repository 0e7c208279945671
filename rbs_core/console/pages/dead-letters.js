import { ONCE, ONCE_AND_SLOW } from "/console/lib/api.js";
import { h } from "/console/lib/dom.js";
import { counted, shortened } from "/console/lib/format.js";
import { poll } from "/console/lib/polling.js";
import { openDialog } from "/console/ui/dialog.js";
import { actionButton, button, select } from "/console/ui/forms.js";
import { jsonBlock, jsonInline } from "/console/ui/json-view.js";
import { createPager } from "/console/ui/pager.js";
import {
  code,
  empty,
  errorSlot,
  hint,
  liveState,
  loading,
  pageHeader,
  properties,
  table,
  time,
  toast,
} from "/console/ui/parts.js";

export function deadLettersPage(page) {
  const { api, project, params, remember, signal } = page;
  const [state, errors] = [liveState(), errorSlot()];
  const list = h("div", { class: "card dead-letters" }, loading());
  // A service that has been removed may still have letters.
  const serviceIds = new Set([...project.services.map(({ serviceId }) => serviceId), ...params.getAll("serviceId")]);
  const choices = [["", "All services"], ...serviceIds];
  const service = select(choices, { "aria-label": "Service", value: params.get("serviceId"), onchange: filter });
  const retrier = button("Retry all", askToRetryAll, "", { disabled: true });
  const chosen = () => ({ serviceId: service.value || undefined });
  const read = (_paginationToken) => api.admin("LIST_DEAD_LETTERS", { ...chosen(), _paginationToken });
  const pager = createPager(page, list, { read, view });
  const reload = () => pager.load().catch(state.show);
  const columns = [
    { title: "Action", cell: summary, kind: "unbroken" },
    { title: "Payload", cell: ({ payload }) => jsonInline(payload, 80), kind: "clipped" },
    { title: "Last error", cell: lastFailure, kind: "prose" },
    { title: h("span", { class: "unseen" }, "Tools"), cell: tools, kind: "number" },
  ];

  function view({ data }) {
    retrier.disabled = !data.length;
    if (data.length) return table("Dead letters", columns, data);
    const title = service.value ? `No dead letters for ${service.value}` : "No dead letters";
    return empty(title, "An event lands here when its last attempt has failed.");
  }

  function filter() {
    remember(chosen());
    pager.restart().catch(state.show);
  }

  function tools(letter) {
    const named = (label) => ({ "aria-label": `${label} ${letter.deliveryId}` });
    return h(
      "div",
      { class: "tools" },
      button("Inspect", () => inspect(letter), "small", named("Inspect")),
      actionButton("Retry", () => retry(letter), errors, "small", named("Retry")),
      button("Delete", () => askToDelete(letter), "small danger", named("Delete")),
    );
  }

  async function retry({ deliveryId }) {
    await api.admin("RETRY_DEAD_LETTER", { deliveryId }, ONCE);
    toast("Queued again.");
    await reload();
  }

  function askToRetryAll() {
    const whose = service.value ? code(service.value) : "every service";
    openDialog({
      title: "Retry all dead letters?",
      content: h("p", {}, "The dead letters of ", whose, " are queued again, those on other pages included."),
      verb: "Retry all",
      async action() {
        const { retried } = await api.admin("RETRY_ALL_DEAD_LETTERS", chosen(), ONCE_AND_SLOW);
        toast(retried ? `Queued ${counted(retried, "letter")} again.` : "There was nothing left to retry.");
        await reload();
      },
    });
  }

  function askToDelete({ deliveryId, serviceId, action }) {
    openDialog({
      title: "Delete this dead letter?",
      content: h("p", {}, code(serviceId), " will never get this ", code(action), "."),
      verb: "Delete",
      kind: "primary danger",
      async action() {
        await api.admin("DELETE_DEAD_LETTER", { deliveryId, ifExists: true }, ONCE);
        toast("Deleted.");
        await reload();
      },
    });
  }

  poll(signal, 3000, pager.load, state.show);
  const lead = "Events that a service failed to take. They wait here until you retry or delete them.";
  return [pageHeader("Dead letters", lead, state.light, service, retrier), state.element, errors.element, list];
}

const summary = ({ action, serviceId }) => [code(action), hint(`for ${serviceId}`)];

function lastFailure({ lastError, attempts, failedAt }) {
  return [shortened(lastError, 160), hint(`on attempt ${attempts}`, failedAt && [" · ", time(failedAt)])];
}

function inspect({ deliveryId, serviceId, action, attempts, lastError, failedAt, payload }) {
  const about = properties({
    Action: code(action),
    Service: serviceId,
    "Delivery id": code(deliveryId),
    Attempts: attempts,
    "Failed at": failedAt ? time(failedAt) : "Not known",
    "Last error": lastError,
  });
  openDialog({ title: "Dead letter", content: [about, jsonBlock(payload)] });
}
