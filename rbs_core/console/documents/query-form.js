import { filterEditor } from "/console/documents/filter-editor.js";
import { h } from "/console/lib/dom.js";
import { button, checkbox, field, form, input, submit } from "/console/ui/forms.js";
import { icon } from "/console/ui/icons.js";
import { muted } from "/console/ui/parts.js";

const MAX_ORDER_FIELDS = 4;

/** Edits a query, and what a count of it adds. Calls onRun(query, isCounted). */
export function queryForm(query, errors, onRun) {
  const filters = filterEditor(query.where ?? {}, () => element.requestSubmit());
  const order = orderEditor(query.orderBy);
  const search = input({ value: query.search, "aria-label": "Search", placeholder: "Search for words" });
  const [select, sum, groupBy] = [query.select, query.sum, query.groupBy].map(namesInput);
  const [runner, counter] = [submit("Run query", ""), submit("Count", "")];

  function run(submitter) {
    const asked = {
      where: filters.read(),
      search: search.value || undefined,
      orderBy: order.read(),
      select: namesIn(select),
      sum: namesIn(sum),
      groupBy: groupBy.value.trim() || undefined,
    };
    return onRun(asked, submitter === counter);
  }

  const more = h(
    "details",
    { open: Boolean(filters.hasNested || query.select || query.sum || query.groupBy) },
    h("summary", {}, "More options"),
    h(
      "div",
      { class: "stack tight" },
      h(
        "div",
        { class: "columns" },
        field("Select", select, "The fields to show, with commas between them."),
        field("Sum", sum, "The fields that Count adds up."),
        field("Group by", groupBy, "The field by which Count groups."),
      ),
      filters.nested,
    ),
  );
  const element = form(
    run,
    errors,
    filters.rows,
    h("div", { class: "row" }, filters.tools, search),
    h("div", { class: "row" }, order.element, h("div", { class: "row last" }, runner, counter)),
    more,
    errors.element,
  );
  element.classList.add("query", "tight");
  return element;
}

/** A key whose field is left empty is passed over. */
function orderEditor(orderBy) {
  const keys = [];
  const adder = button([icon("plus"), "Then by"], () => add().focus(), "quiet");
  const element = h("div", { class: "order" }, adder);

  function add(key) {
    const label = keys.length ? "Then by" : "Order by";
    const name = input({ value: key?.field, "aria-label": label, placeholder: "A field" });
    const descending = checkbox("Descending", key?.descending);
    keys.push(() => ({ field: name.value.trim(), descending: descending.box.checked }));
    adder.before(h("div", { class: "row" }, muted(label), name, descending.element));
    adder.hidden = keys.length >= MAX_ORDER_FIELDS;
    return name;
  }

  function read() {
    const named = keys.map((key) => key()).filter((key) => key.field);
    return named.length ? named : undefined;
  }

  for (const key of [orderBy].flat()) add(key);
  return { element, read };
}

const namesInput = (names = []) => input({ value: [names].flat().join(", ") });

function namesIn({ value }) {
  const names = value.split(",").map((name) => name.trim());
  return names.some(Boolean) ? names.filter(Boolean) : undefined;
}
