// A document's changes, newest first, each with the fields in which it differs from the one before.

import { askToRewind } from "/console/documents/rewind.js";
import { h } from "/console/lib/dom.js";
import { compact } from "/console/lib/json.js";
import { differences } from "/console/lib/merge.js";
import { follow } from "/console/lib/polling.js";
import { differenceTable } from "/console/ui/differences.js";
import { button } from "/console/ui/forms.js";
import { foldedJson } from "/console/ui/json-view.js";
import { createPager } from "/console/ui/pager.js";
import { badge, card, empty, hint, loading, muted, time } from "/console/ui/parts.js";

const TYPES = { CREATED: ["Created", "good"], UPDATED: ["Updated", "plain"], DELETED: ["Deleted", "bad"] };

export function historyView(context, path) {
  const { api, hrefTo, state } = context;
  const list = h("div", {}, loading());
  const readPage = (_paginationToken) => api.admin("DOCUMENT_HISTORY", { path, _paginationToken });
  const pager = createPager(context, list, { read, view, name: "historyAfter" });

  /** The page's last change is compared with the first of the next page. */
  async function read(_paginationToken) {
    const page = await readPage(_paginationToken);
    const next = page._paginationToken ? await readPage(page._paginationToken) : null;
    return { ...page, earlier: next?.data[0] };
  }

  function view({ data, earlier }) {
    if (!data.length) return empty("No history", "The history holds no change of this document.", "clock");
    const changes = data.map((change, position) => changeView(change, data[position + 1] ?? earlier));
    return h("ol", { class: "history", "aria-label": "History" }, changes);
  }

  function changeView(change, before) {
    const label = { "aria-label": `Rewind to ${change.changedAt}` };
    const rewinder = button("Rewind to this", () => askToRewind(context, path, change.changedAt), "small last", label);
    const [name, tone] = TYPES[change.type];
    const about = [badge(name, tone), change.rewind && badge("Rewind", "warn"), time(change.changedAt)];
    const heading = h("div", { class: "row" }, about, muted(authorOf(change)), rewinder);
    return h("li", { class: "rule" }, heading, contentOf(change, before));
  }

  follow(context, path, pager.load, (error) => {
    if (error) list.querySelector(".loading")?.remove();
    state.show(error);
  });
  const back = h("a", { class: "button quiet small", href: hrefTo(path) }, "Back to the document");
  return card(
    "History",
    list,
    back,
    button("Rewind", () => askToRewind(context, path), "quiet small"),
  );
}

function authorOf({ changedBy }) {
  if (!changedBy) return "by a deadline or a closed socket";
  return changedBy.userId ? `by ${changedBy.userId} (${changedBy.identity})` : `by ${changedBy.identity}`;
}

/** `before` is undefined if the history does not reach that far. */
function contentOf(change, before) {
  if (change.type === "DELETED") return null;
  const whole = foldedJson("The whole document", change.data);
  if (change.type === "UPDATED" && !before) return [hint("The version before it has left the history."), whole];
  const old = change.type === "CREATED" ? { data: {} } : before;
  const rows = differences(old.data, change.data);
  const hasNewFile = compact(old.file) !== compact(change.file);
  return [
    rows.length > 0 && differenceTable("Changed fields", { before: "Before", after: "After" }, rows),
    hasNewFile && hint(change.file ? `It got the file ${change.file.name}.` : "Its file was removed."),
    !rows.length && !hasNewFile && hint("No field changed."),
    whole,
  ];
}
