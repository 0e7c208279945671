// What a query and a count give.

import { nameOf } from "/console/documents/paths.js";
import { h } from "/console/lib/dom.js";
import { count, moment, shortened } from "/console/lib/format.js";
import { jsonInline } from "/console/ui/json-view.js";
import { muted, table } from "/console/ui/parts.js";

// Documents whose keys are ids would make thousands.
const MAX_FIELD_COLUMNS = 100;
const MAX_CELL_LENGTH = 80;

/** With `showsPaths`, a document is named by its whole path. */
export function documentTable({ hrefTo }, documents, showsPaths) {
  const names = [...new Set(documents.flatMap(({ data }) => Object.keys(data)))];
  const link = ({ path }) => h("a", { href: hrefTo(path), class: "mono" }, showsPaths ? path : nameOf(path));
  const fieldColumn = (name) => ({ title: name, cell: ({ data }) => cellOf(data, name), kind: "clipped" });
  const timeColumn = (title, key) => ({
    title,
    cell: (row) => muted(row[key] ? moment(row[key]) : "–"),
    kind: "clipped",
  });
  const columns = [
    { title: "Document", cell: link, kind: "clipped" },
    ...names.slice(0, MAX_FIELD_COLUMNS).map(fieldColumn),
    timeColumn("Updated", "updatedAt"),
  ];
  if (documents.some(({ expiresAt }) => expiresAt)) columns.push(timeColumn("Expires", "expiresAt"));
  const rest = names.length - MAX_FIELD_COLUMNS;
  const note = `${count(rest)} more fields have no column. To see one, name it under Select.`;
  return [table("Documents", columns, documents), rest > 0 && h("p", { class: "hint padded" }, note)];
}

function cellOf(data, name) {
  if (!Object.hasOwn(data, name)) return muted("–");
  const value = data[name];
  return typeof value === "string" ? shortened(value, MAX_CELL_LENGTH) : jsonInline(value, MAX_CELL_LENGTH);
}

/** A count is not kept up to date as the table is, so it says when it was made. */
export function countView(total) {
  const heading = h("p", {}, h("strong", {}, `Counted: ${count(total.count)}`), muted(` on ${moment(Date.now())}`));
  const fields = Object.keys(total.sum ?? {});
  if (!total.groups && !fields.length) return heading;
  const columns = [
    { title: "Group", cell: groupName, kind: "clipped" },
    { title: "Count", cell: (group) => count(group.count), kind: "number" },
    ...fields.map((name) => ({ title: `Sum of ${name}`, cell: ({ sum }) => jsonInline(sum[name]), kind: "number" })),
  ];
  return [heading, table("Counts", columns, [...(total.groups ?? []), total])];
}

function groupName({ value }) {
  if (value === undefined) return h("strong", {}, "All");
  return value === null ? muted("Anything else") : jsonInline(value, MAX_CELL_LENGTH);
}
