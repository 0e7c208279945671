import { fixedPartOf, isCollection, namesOf, parentOf, pathOf } from "/console/documents/paths.js";
import { isEmpty, readDocument } from "/console/documents/reads.js";
import { ONCE, ONCE_AND_SLOW } from "/console/lib/api.js";
import { h } from "/console/lib/dom.js";
import { parseTypedObject } from "/console/lib/json.js";
import { go } from "/console/lib/router.js";
import { openDialog } from "/console/ui/dialog.js";
import { checkbox, field, input, jsonInput } from "/console/ui/forms.js";
import { code, toast } from "/console/ui/parts.js";

const NOTHING_THERE = "There was nothing to delete.";

export function askToCreate({ api, hrefTo }, shownPath) {
  const here = fixedPartOf(shownPath);
  const suggested = pathOf([...namesOf(here), ...(isCollection(here) ? [] : ["items"]), "{auto}"]);
  const path = input({ value: suggested, class: "mono", required: true });
  const text = jsonInput("{}", 10);
  openDialog({
    title: "New document",
    content: [field("Path", path, "A name {auto} becomes a new id that sorts by time."), field("Data", text)],
    verb: "Create",
    async action() {
      const data = parseTypedObject(text.value, "The data");
      const created = await api.core("PUT_DOCUMENT", { path: path.value, data, ifNotExist: true }, ONCE);
      toast("Created.");
      go(hrefTo(created.path));
    },
  });
}

/** `shown` is the version on the screen. A newer one is not deleted. */
export function askToDeleteDocument({ api, hrefUpTo }, path, shown, onDeleted) {
  const recursive = checkbox("Also delete every collection beneath it");
  openDialog({
    title: "Delete this document?",
    content: [h("p", {}, code(path), " will be gone for good."), recursive.element],
    verb: "Delete",
    kind: "primary danger",
    async action() {
      const wasThere = await readDocument(api, path);
      const payload = { path, updateToken: shown.updateToken, recursive: recursive.box.checked };
      await api.core("DELETE_DOCUMENT", payload, ONCE_AND_SLOW);
      onDeleted();
      toast(wasThere ? "Deleted." : "The document was already gone.");
      go(hrefUpTo(parentOf(path)));
    },
  });
}

/** For a document that is shown as absent. No delete can say "only if absent", so the document is never named. */
export function askToDeleteBeneath({ api }, path) {
  openDialog({
    title: "Delete what is beneath?",
    content: h("p", {}, "Every collection beneath ", code(path), " will be gone for good."),
    verb: "Delete",
    kind: "primary danger",
    async action() {
      let _paginationToken = null;
      let deleted = 0;
      do {
        const page = await api.core("LIST_COLLECTIONS", { path, _paginationToken });
        for (const collectionPath of page.data) await api.core("DELETE_COLLECTION", { collectionPath }, ONCE_AND_SLOW);
        deleted += page.data.length;
        _paginationToken = page._paginationToken;
      } while (_paginationToken);
      toast(deleted ? "Deleted." : NOTHING_THERE);
    },
  });
}

export function askToDeleteCollection({ api, hrefUpTo }, path) {
  const typed = input({ class: "mono", required: true });
  openDialog({
    title: "Delete this collection?",
    content: [
      h("p", {}, "Everything beneath ", code(path), " will be gone for good, whatever the filters show."),
      field("Type its path to confirm", typed),
    ],
    verb: "Delete",
    kind: "primary danger",
    async action() {
      if (typed.value !== path) throw new Error(`That is not ${path}.`);
      const wasEmpty = await isEmpty(api, path);
      await api.core("DELETE_COLLECTION", { collectionPath: path }, ONCE_AND_SLOW);
      toast(wasEmpty ? NOTHING_THERE : "Deleted.");
      go(hrefUpTo(parentOf(path)));
    },
  });
}
