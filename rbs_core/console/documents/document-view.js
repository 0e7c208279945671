// The editor. A save merges the edit with the newest version and names that version, so it undoes nobody's change.

import { conflictNotice, mergeEdit } from "/console/documents/conflict.js";
import { askToDeleteBeneath, askToDeleteDocument } from "/console/documents/dialogs.js";
import { filePanel } from "/console/documents/file-panel.js";
import { nameOf } from "/console/documents/paths.js";
import { readDocument } from "/console/documents/reads.js";
import { fill, h } from "/console/lib/dom.js";
import { moment } from "/console/lib/format.js";
import { parseTypedObject, pretty } from "/console/lib/json.js";
import { differences } from "/console/lib/merge.js";
import { follow, latestOnly } from "/console/lib/polling.js";
import { button, field, form, jsonInput, submit } from "/console/ui/forms.js";
import { badge, card, errorSlot, loading, padded, toast } from "/console/ui/parts.js";

// How often a save merges again, with a document that others keep changing.
const MAX_SAVE_ATTEMPTS = 5;

// Unsaved edits by project and path, so that a look at another page loses none.
const drafts = new Map();
addEventListener("beforeunload", (event) => drafts.size && event.preventDefault());

export function documentView(context, path) {
  const { api, project, href, hrefTo, state } = context;
  const draftKey = project.projectId + path;
  const draft = drafts.get(draftKey);
  // Both are null for a document that does not exist.
  let base = draft?.base ?? null;
  let stored = null;

  const errors = errorSlot();
  const text = jsonInput(draft?.text ?? "{}", 16);
  const [about, mark] = [h("p", { class: "muted" }), h("span")];
  const conflict = conflictNotice(keepEdit, () => startFrom(stored));
  const discarder = button("Discard changes", () => startFrom(stored));
  const remover = button("Delete", remove, "quiet small danger", { hidden: true });
  const data = field("Data", text, "JSON. A top-level null removes its field. Ctrl+Enter saves.");
  const buttons = h("div", { class: "row" }, submit("Save"), discarder);
  const editor = form(save, errors, about, conflict.element, data, errors.element, buttons);
  const content = padded(loading());
  const load = latestOnly(() => readDocument(api, path), receive);
  const file = filePanel(context, path, load);

  const textOf = (version) => pretty(version?.data ?? {});
  const isEdited = () => text.value !== textOf(base);
  const isBehind = () => base?.updateToken !== stored?.updateToken;

  function receive(version) {
    stored = version;
    if (!editor.isConnected) fill(content, editor);
    if (isBehind() && !isEdited()) return startFrom(stored);
    // A new file or deadline is no conflict.
    if (base && stored && !differences(base.data, stored.data).length) base = stored;
    render();
  }

  function startFrom(version) {
    base = version;
    text.value = textOf(version);
    errors.show(null);
    render();
  }

  function keepEdit() {
    try {
      text.value = pretty(mergeEdit(base, text.value, stored).merged);
    } catch (error) {
      return errors.show(error);
    }
    base = stored;
    errors.show(null);
    render();
    text.focus();
  }

  function forget() {
    drafts.delete(draftKey);
  }

  function remove() {
    if (base) askToDeleteDocument(context, path, base, forget);
    else askToDeleteBeneath(context, path);
  }

  async function save() {
    const [typed, from] = [text.value, base];
    const sent = withoutNulls(parseTypedObject(typed, "The data"));
    const saved = await putMerged(from, typed);
    const hasOthersChanges = differences(sent, saved.data).length > 0;
    stored = saved;
    if (text.value === typed) startFrom(saved);
    // What was typed meanwhile is an edit of what was sent, which may lack others' changes.
    else base = hasOthersChanges ? { ...from, data: sent } : saved;
    toast(hasOthersChanges ? "Saved, and merged with the changes made meanwhile." : "Saved.");
    await load().catch(state.show);
  }

  /** Stores the edit over the newest version, unless they collide, and gives what was stored. */
  async function putMerged(from, typed) {
    let newest = stored;
    for (let attempt = 0; attempt < MAX_SAVE_ATTEMPTS; attempt++) {
      const { merged, collisions } = mergeEdit(from, typed, newest);
      if (collisions.length || (from && !newest)) break;
      const data = withoutNulls(merged);
      const condition = newest ? { updateToken: newest.updateToken } : { ifNotExist: true };
      try {
        return { ...(await api.core("PUT_DOCUMENT", { path, data, replace: true, ...condition })), data };
      } catch (error) {
        if (error.status !== 409) throw error;
      }
      newest = await readDocument(api, path);
    }
    await load();
    throw new Error("Not saved: the document changed while you were editing it.");
  }

  function render() {
    about.textContent = stored
      ? timesOf(stored)
      : "This document does not exist. Save to create it. Collections can lie beneath it all the same.";
    remover.textContent = base ? "Delete" : "Delete what is beneath";
    remover.hidden = false;
    file.show(stored);
    noteEdit();
  }

  function noteEdit() {
    if (isEdited()) drafts.set(draftKey, { base, text: text.value });
    else forget();
    fill(mark, isEdited() && badge("Unsaved", "warn"));
    discarder.hidden = !isEdited();
    conflict.update(isBehind() ? { base, text: text.value, stored } : null);
  }

  text.addEventListener("input", noteEdit);
  follow(context, path, load, (error) => {
    if (error) content.querySelector(".loading")?.remove();
    state.show(error);
  });
  const rules = h("a", { class: "button quiet small", href: href("rules", { path }) }, "Check access");
  const history = h("a", { class: "button quiet small", href: hrefTo(path, [["view", "history"]]) }, "History");
  return card(nameOf(path), [content, file.element], mark, history, rules, remover);
}

const withoutNulls = (data) => Object.fromEntries(Object.entries(data).filter(([, value]) => value !== null));

function timesOf({ createdAt, updatedAt, expiresAt }) {
  const times = `Created ${moment(createdAt)} · Updated ${moment(updatedAt)}`;
  return expiresAt ? `${times} · Expires ${moment(expiresAt)}` : times;
}
