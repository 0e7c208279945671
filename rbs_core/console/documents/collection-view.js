// The documents of a collection, or of all those that a path with {x} stands for.

import { absentParents } from "/console/documents/absent-parents.js";
import { askToDeleteCollection } from "/console/documents/dialogs.js";
import { fixedPartOf, nameOf } from "/console/documents/paths.js";
import { queryForm } from "/console/documents/query-form.js";
import { countView, documentTable } from "/console/documents/results.js";
import { askToRewind } from "/console/documents/rewind.js";
import { fill, h } from "/console/lib/dom.js";
import { compact, parseTypedObject } from "/console/lib/json.js";
import { follow } from "/console/lib/polling.js";
import { button } from "/console/ui/forms.js";
import { createPager } from "/console/ui/pager.js";
import { card, empty, errorSlot, loading } from "/console/ui/parts.js";

const PAGE_SIZE = 50;

export function collectionView(context, path) {
  const { api, params, remember, state } = context;
  const isAcross = fixedPartOf(path) !== path;
  const errors = errorSlot();
  const results = h("div", {}, loading());
  const counts = h("div", { class: "counts slot", role: "status" });
  const pager = createPager(context, results, { read, view });
  const parents = isAcross ? null : absentParents(context, path);
  let query = parseTypedObject(params.get("query") ?? "", "The query in the address");

  function read(_paginationToken) {
    const { where, search, orderBy, select } = query;
    return api.core("QUERY_DOCUMENTS", { path, where, search, orderBy, select, limit: PAGE_SIZE, _paginationToken });
  }

  function view({ data }) {
    if (data.length) return documentTable(context, data, isAcross);
    const isFiltered = query.search || Object.keys(query.where ?? {}).length;
    if (isFiltered) return empty("No document matches", "Try other filters.", "document");
    return empty("No documents here", !isAcross && "Choose New document to create one.", "document");
  }

  async function load() {
    try {
      await Promise.all([pager.load(), parents?.load()]);
      errors.show(null);
    } catch (error) {
      if (error.status !== 400) throw error;
      // The reader can mend the query, so the page stays live.
      errors.show(error);
      results.querySelector(".loading")?.remove();
    }
  }

  async function run(asked, isCounted) {
    query = asked;
    fill(counts);
    remember({ query: compact(query) === "{}" ? null : compact(query) });
    await pager.restart();
    await parents?.load();
    if (!isCounted) return;
    const { where, search, sum, groupBy } = asked;
    fill(counts, countView(await api.core("COUNT_DOCUMENTS", { path, where, search, sum, groupBy })));
  }

  follow(context, fixedPartOf(path), load, (error) => {
    if (error) results.querySelector(".loading")?.remove();
    state.show(error);
  });
  const content = [queryForm(query, errors, run), counts, results, parents?.element];
  if (isAcross) return card(`All ${path}`, content);
  const remover = button("Delete collection", () => askToDeleteCollection(context, path), "quiet small danger");
  const rewinder = button("Rewind", () => askToRewind(context, path), "quiet small");
  return card(nameOf(path), content, rewinder, remover);
}
