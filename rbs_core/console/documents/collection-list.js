import { nameOf } from "/console/documents/paths.js";
import { h } from "/console/lib/dom.js";
import { follow } from "/console/lib/polling.js";
import { currentRoute } from "/console/lib/router.js";
import { icon } from "/console/ui/icons.js";
import { createPager } from "/console/ui/pager.js";
import { card, loading } from "/console/ui/parts.js";

const PARAMETER = "collectionsAfter";

/** The collections under `owner`, which is a document or the root. */
export function collectionList(context, owner, currentPath) {
  const { api, hrefTo, state } = context;
  const list = h("nav", { class: "collections", "aria-label": "Collections" }, loading());
  const read = (_paginationToken) => api.core("LIST_COLLECTIONS", { path: owner, _paginationToken });
  const view = ({ data }) => (data.length ? data.map(link) : h("p", { class: "muted" }, "No collections here yet."));
  const pager = createPager(context, list, { read, view, name: PARAMETER });

  function link(path) {
    // The same list stands beside each of its collections, so it stays on its page.
    const page = [...currentRoute().params].filter(([name]) => name === PARAMETER);
    const attributes = { href: hrefTo(path, page), "aria-current": path === currentPath && "location" };
    return h("a", attributes, icon("folder"), h("span", {}, nameOf(path)));
  }

  function onState(error) {
    if (error) list.querySelector(".loading")?.remove();
    // Elsewhere the view beside this list tells the state.
    if (currentPath === "/") state.show(error);
  }

  follow(context, owner, pager.load, onState);
  return card(owner === "/" ? "Collections" : `Collections in ${nameOf(owner)}`, list);
}
