// Tables of the fields in which versions of a document differ.

import { h } from "/console/lib/dom.js";
import { count } from "/console/lib/format.js";
import { jsonInline } from "/console/ui/json-view.js";
import { code, muted, records } from "/console/ui/parts.js";

const MAX_ROWS = 100;
const MAX_VALUE_LENGTH = 400;

/** A row has a `field`, and `titles` maps its other keys to their columns' titles. */
export function differenceTable(label, titles, rows) {
  const values = Object.entries(titles).map(([key, title]) => ({ title, cell: (row) => valueView(row[key]) }));
  const columns = [{ title: "Field", cell: ({ field }) => code(field) }, ...values];
  const rest = rows.length > MAX_ROWS && h("p", { class: "hint" }, `And ${count(rows.length - MAX_ROWS)} more.`);
  return h("div", { class: "differences" }, records(label, columns, rows.slice(0, MAX_ROWS)), rest);
}

const valueView = (value) => (value === undefined ? muted("Absent") : jsonInline(value, MAX_VALUE_LENGTH));
