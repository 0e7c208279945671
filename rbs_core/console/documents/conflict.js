// What others changed in a document while it was being edited.

import { fill, h } from "/console/lib/dom.js";
import { compact, parseTypedObject } from "/console/lib/json.js";
import { differences, merge } from "/console/lib/merge.js";
import { differenceTable } from "/console/ui/differences.js";
import { button } from "/console/ui/forms.js";
import { foldedJson } from "/console/ui/json-view.js";

/** The typed data joined with the stored version. If that was deleted, the typed data stands whole. */
export function mergeEdit(base, text, stored) {
  const mine = parseTypedObject(text, "The data");
  return stored ? merge(base?.data ?? {}, mine, stored.data) : { merged: mine, collisions: [] };
}

/** Call update({base, text, stored}) whenever one of them changes, or update(null) when there is no conflict. */
export function conflictNotice(onKeep, onTake) {
  const [news, details] = [h("strong"), h("div", { class: "stack tight slot" })];
  const take = button("", onTake, "small");
  const buttons = h("div", { class: "row" }, take, button("Keep my edit", onKeep, "small"));
  const element = h("div", { class: "notice warn stack tight", role: "alert", hidden: true }, news, details, buttons);
  let shown;

  function update(edit) {
    element.hidden = !edit;
    if (!edit) return;
    const { base, text, stored } = edit;
    const collisions = collisionsOf(base, text, stored);
    // Left alone while nothing changes, or each key that is typed would have it announced again.
    const version = compact([base?.updateToken, stored?.updateToken, collisions]);
    if (version === shown) return;
    shown = version;
    news.textContent = stored ? "This document changed while you were editing." : "This document was deleted.";
    take.textContent = stored ? "Take the newer version" : "Drop my edit";
    fill(details, stored && changesView(base, stored, collisions));
  }

  return { element, update };
}

function changesView(base, stored, collisions) {
  const collides = ({ field }) => collisions.some((each) => `${field}.`.startsWith(`${each.field}.`));
  const others = differences(base?.data ?? {}, stored.data).filter((change) => !collides(change));
  return [
    collisions.length > 0 && [
      h("p", {}, "You changed these fields too. Keeping your edit keeps your values for them."),
      differenceTable("Colliding fields", { before: "Before", theirs: "Theirs", mine: "Yours" }, collisions),
    ],
    others.length > 0 && [
      h("p", {}, "These changes stay, and are merged with your edit."),
      differenceTable("Merged fields", { before: "Before", after: "Theirs" }, others),
    ],
    foldedJson("The newer version", stored.data),
  ];
}

/** Text that is half typed has none yet. */
function collisionsOf(base, text, stored) {
  try {
    return mergeEdit(base, text, stored).collisions;
  } catch {
    return [];
  }
}
