// The place for a form's answer, which never passes for the answer to what the form holds after an edit.

import { fill, h } from "/console/lib/dom.js";
import { loading } from "/console/ui/parts.js";

/** `placeholder()` gives what stands there while the question has no answer. */
export function answerSlot(placeholder) {
  const element = h("div", { class: "stack", "aria-live": "polite" }, placeholder());
  let answer = null;
  let isOutdated = false;

  function render() {
    if (answer && !isOutdated) return fill(element, answer);
    // It is folded and not dropped, since a reply may hold what the next call needs.
    const summary = h("summary", {}, "The answer from before your edit");
    const earlier = answer && h("details", { class: "earlier" }, summary, h("div", { class: "stack" }, answer));
    fill(element, placeholder(), earlier);
  }

  /** Shows the nodes that `work` gives. */
  async function ask(work) {
    answer = null;
    isOutdated = false;
    fill(element, loading());
    try {
      answer = await work();
    } finally {
      render();
    }
    element.firstChild.scrollIntoView({ block: "nearest" });
  }

  function outdate() {
    if (isOutdated) return;
    isOutdated = true;
    if (answer) render();
  }

  return { element, ask, outdate };
}
