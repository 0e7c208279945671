// The pieces that the pages are laid out with.

import { fill, h } from "/console/lib/dom.js";
import { moment } from "/console/lib/format.js";
import { icon } from "/console/ui/icons.js";

export function pageHeader(title, lead, ...tools) {
  return h(
    "header",
    { class: "page-header" },
    h("div", {}, h("h1", {}, title), lead && h("p", { class: "muted" }, lead)),
    h("div", { class: "row" }, tools),
  );
}

export function card(title, content, ...tools) {
  const header = h("header", {}, h("h2", {}, title), h("div", { class: "row" }, tools));
  return h("section", { class: "card" }, header, content);
}

export const padded = (...children) => h("div", { class: "padded stack" }, children);
export const muted = (text) => h("span", { class: "muted" }, text);
export const code = (text) => h("code", {}, text);
export const hint = (...text) => h("p", { class: "hint" }, text);
export const time = (text) => h("time", { datetime: text }, moment(text));
export const loading = () => h("p", { class: "loading muted" }, "Loading…");

/** tone is good, bad, warn or plain. */
export const badge = (text, tone = "plain") => h("span", { class: `badge ${tone}` }, text);

export function chips(values, whenNone = "None") {
  const all = [values].flat();
  return all.length ? h("span", { class: "chips" }, all.map(code)) : muted(whenNone);
}

/** From a label to what it says. */
export function properties(entries) {
  const pairs = Object.entries(entries).map(([label, value]) => [h("dt", {}, label), h("dd", {}, value)]);
  return h("dl", { class: "properties" }, pairs);
}

/** A column is {title, cell(row), kind?}, where kind is the class of its cells. */
export function table(label, columns, rows) {
  const head = columns.map(({ title, kind }) => h("th", { scope: "col", class: kind }, title));
  const cellOf = (row, { title, cell, kind }) =>
    h("td", { class: kind, "data-title": typeof title === "string" && title }, cell(row));
  const body = rows.map((row) =>
    h(
      "tr",
      {},
      columns.map((column) => cellOf(row, column)),
    ),
  );
  return h(
    "div",
    { class: "scroller" },
    h("table", { "aria-label": label }, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body)),
  );
}

/** A table whose rows, on a phone, become blocks of titled lines. */
export const records = (label, columns, rows) => h("div", { class: "records" }, table(label, columns, rows));

export function empty(title, advice, iconName = "inbox") {
  return h("div", { class: "empty" }, icon(iconName), h("strong", {}, title), h("p", {}, advice));
}

export function failure(error, ...tools) {
  const text = h("p", {}, error.code && [h("strong", {}, error.code), " "], error.message);
  return h("div", { class: "notice bad", role: "alert" }, text, tools);
}

/** A place for the latest error. show(null) clears it. The same error again is not announced again. */
export function errorSlot() {
  const element = h("div", { class: "slot" });
  let shown;
  function show(error) {
    if (error?.message !== shown) fill(element, error && failure(error));
    shown = error?.message;
  }
  return { element, show };
}

/** An errorSlot for a poll, with a light that says whether the page is up to date. */
export function liveState() {
  const { element, show } = errorSlot();
  const light = h("span", { class: "live" }, "Live");
  function showWithLight(error) {
    show(error);
    light.textContent = error ? "Not updating" : "Live";
    light.classList.toggle("off", Boolean(error));
  }
  return { element, light, show: showWithLight };
}

export function externalLink(url, ...text) {
  if (!/^https?:\/\//i.test(url)) return h("span", {}, text);
  return h("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, text);
}

export function toast(text) {
  const element = h("p", { class: "toast" }, text);
  document.getElementById("toasts").replaceChildren(element);
  setTimeout(() => element.remove(), 4000);
}
