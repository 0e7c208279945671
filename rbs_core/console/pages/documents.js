// At any path: the collections of the nearest document on one side, and what is at the path on the other.

import { collectionList } from "/console/documents/collection-list.js";
import { collectionView } from "/console/documents/collection-view.js";
import { askToCreate } from "/console/documents/dialogs.js";
import { documentView } from "/console/documents/document-view.js";
import { historyView } from "/console/documents/history-view.js";
import { fixedPartOf, isCollection, isPlaceholder, namesOf, parentOf, pathOf } from "/console/documents/paths.js";
import { documentLinks } from "/console/documents/places.js";
import { h } from "/console/lib/dom.js";
import { go } from "/console/lib/router.js";
import { button, form, input, submit } from "/console/ui/forms.js";
import { icon } from "/console/ui/icons.js";
import { empty, liveState, pageHeader } from "/console/ui/parts.js";

export function documentsPage(page) {
  const path = pathOf(namesOf(page.params.get("path") ?? "/"));
  const state = liveState();
  const context = { ...page, state, ...documentLinks(page.href) };
  const create = button([icon("plus"), "New document"], () => askToCreate(context, path), "primary");
  const fixed = fixedPartOf(path);
  const collections = collectionList(context, isCollection(fixed) ? parentOf(fixed) : fixed, path);
  return [
    pageHeader("Documents", null, state.light, create),
    h("div", { class: "path-bar" }, breadcrumbs(context, path), pathForm(context, path)),
    state.element,
    h("div", { class: "browser" }, collections, viewOf(context, path)),
  ];
}

function viewOf(context, path) {
  if (isCollection(path)) return collectionView(context, path);
  if (path !== "/") return (context.params.get("view") === "history" ? historyView : documentView)(context, path);
  const advice = "Pick one from the list, or type a path. One such as /teams/{team}/cards covers every team's cards.";
  return h("div", { class: "card" }, empty("Choose a collection", advice, "folder"));
}

function breadcrumbs({ hrefUpTo, project }, path) {
  const names = namesOf(path);
  const crumb = (label, depth) => {
    if (depth === names.length) return h("li", { "aria-current": "location" }, label);
    if (depth && isPlaceholder(label)) return h("li", {}, label);
    return h("li", {}, h("a", { href: hrefUpTo(pathOf(names.slice(0, depth))) }, label));
  };
  return h("nav", { "aria-label": "Path" }, h("ol", {}, [project.projectId, ...names].map(crumb)));
}

function pathForm({ hrefTo, state }, path) {
  const typed = input({ value: path, class: "mono", "aria-label": "Go to path" });
  return form(() => go(hrefTo(typed.value)), state, h("div", { class: "joined" }, typed, submit("Go", "")));
}
