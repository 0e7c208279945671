import { nameOf } from "/console/documents/paths.js";
import { h } from "/console/lib/dom.js";
import { icon } from "/console/ui/icons.js";
import { createPager } from "/console/ui/pager.js";
import { muted } from "/console/ui/parts.js";

/** Links to the documents of a collection that do not exist, yet have collections. A query finds none of them. */
export function absentParents(context, path) {
  const { api, hrefTo } = context;
  const element = h("nav", { class: "absent-parents slot", "aria-label": "Absent parents" });
  const read = (_paginationToken) => api.admin("LIST_ABSENT_PARENTS", { path, _paginationToken });
  const pager = createPager(context, element, { read, view, name: "parentsAfter", hasGaps: true });

  function view({ data, _paginationToken }) {
    if (!data.length && !_paginationToken && pager.isFirst()) return null;
    const links = data.map((parent) => h("a", { href: hrefTo(parent) }, icon("folder"), h("span", {}, nameOf(parent))));
    return [
      h("h3", {}, "No document, but collections beneath"),
      h("div", { class: "collections" }, links.length ? links : h("p", {}, muted("None on this page."))),
    ];
  }

  return { element, load: pager.load };
}
