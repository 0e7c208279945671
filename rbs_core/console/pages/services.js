import { h, refresh } from "/console/lib/dom.js";
import { count, duration } from "/console/lib/format.js";
import { latestOnly, poll } from "/console/lib/polling.js";
import { input } from "/console/ui/forms.js";
import { badge, card, code, empty, liveState, loading, muted, pageHeader, records } from "/console/ui/parts.js";
import { serviceCards } from "/console/ui/service-cards.js";

// The server stops counting here.
const MAX_COUNT = 100_000;

const USAGE_COLUMNS = [
  { title: "Service", cell: ({ serviceId }) => serviceId, kind: "unbroken" },
  { title: "Action", cell: ({ action }) => code(action), kind: "unbroken" },
  { title: "Calls", cell: ({ calls }) => count(calls), kind: "number" },
  { title: "Handler time", cell: ({ milliseconds }) => duration(milliseconds), kind: "number" },
  { title: "Cost", cell: ({ cost }) => costText(cost) || muted("–"), kind: "number" },
];

/** All services, or with ?id= one of them in full. */
export function servicesPage({ api, project, params, href, remember, signal }) {
  const chosen = project.services.find((service) => service.serviceId === params.get("id"));
  const services = chosen ? [chosen] : project.services;
  const lead = "What is installed in this project, and how it is doing.";
  if (!services.length) {
    const none = empty("No services", "Write a manifest, and list it under services in the template.", "box");
    return [pageHeader("Services", lead), h("div", { class: "card" }, none)];
  }

  const state = liveState();
  const [statuses, usage] = [h("div", {}, loading()), h("div", {}, loading())];
  const month = input({ type: "month", "aria-label": "Month", value: params.get("month") ?? thisMonth() });
  const loadUsage = latestOnly(() => api.admin("USAGE", { month: monthIn(month) }), showUsage);

  async function loadStatuses() {
    const { data } = await api.admin("SERVICE_STATUS");
    const rows = services.map((service) => ({
      ...service,
      ...data.find((status) => status.serviceId === service.serviceId),
    }));
    refresh(statuses, records("Services", statusColumns(href), rows));
  }

  function showUsage({ data }) {
    const rows = data.filter((row) => !chosen || row.serviceId === chosen.serviceId);
    const none = empty("No calls in this month", "Calls to services show here within a few seconds.", "pulse");
    refresh(usage, rows.length ? records("Usage", USAGE_COLUMNS, rows) : none);
  }

  month.addEventListener("change", () => {
    remember({ month: monthIn(month) });
    refresh(usage, loading());
    loadUsage().catch(state.show);
  });
  poll(signal, 2000, () => Promise.all([loadStatuses(), loadUsage()]), state.show);
  const back = h("a", { class: "button", href: href("services") }, "All services");
  return [
    chosen
      ? pageHeader(chosen.name || chosen.serviceId, chosen.description, state.light, back)
      : pageHeader("Services", lead, state.light),
    state.element,
    card("Status", statuses),
    chosen && serviceCards(chosen, project, href),
    card("Usage and cost", usage, month),
  ];
}

function statusColumns(href) {
  const name = ({ serviceId, name }) => [
    h("a", { href: href("services", { id: serviceId }) }, serviceId),
    name ? h("p", { class: "hint" }, name) : null,
  ];
  const instances = ({ isConnected, instances = 0 }) =>
    isConnected ? badge(`${instances} connected`, instances ? "good" : "bad") : badge("HTTP handler");
  const deadLetters = ({ serviceId, deadLetters = 0 }) =>
    deadLetters ? h("a", { class: "badge bad", href: href("dead-letters", { serviceId }) }, capped(deadLetters)) : "0";
  const backlog = ({ backlog = 0, probedSince }) => [
    capped(backlog),
    probedSince ? h("p", { title: `Failing since ${probedSince}` }, badge("Down, being probed", "bad")) : null,
  ];
  return [
    { title: "Service", cell: name, kind: "unbroken" },
    { title: "Instances", cell: instances },
    { title: "Backlog", cell: backlog, kind: "number" },
    { title: "Dead letters", cell: deadLetters, kind: "number" },
  ];
}

const capped = (number) => count(number) + (number >= MAX_COUNT ? "+" : "");

const thisMonth = () => new Date().toISOString().slice(0, 7);

// Some browsers have no month picker, and take any text.
const monthIn = ({ value }) => (/^\d{4}-(0[1-9]|1[0-2])$/.test(value) ? value : undefined);

function costText(cost) {
  const amounts = Object.entries(cost).map(([currency, amount]) => `${amount} ${currency}`);
  return amounts.join(" + ");
}
