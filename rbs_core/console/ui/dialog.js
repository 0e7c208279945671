import { h, newId } from "/console/lib/dom.js";
import { button, form, submit } from "/console/ui/forms.js";
import { errorSlot, hint } from "/console/ui/parts.js";

/**
 * A modal question. With no `action` it only shows its content.
 *
 * It stays open if `action` fails, and then shows the error, or if `action` gives {staysOpen: true}.
 */
export function openDialog({ title, content, verb, kind, action }) {
  const errors = errorSlot();
  const heading = h("h2", { id: newId() }, title);
  const close = () => dialog.close();
  const submitter = submit(verb, kind);
  const buttons = action ? [button("Cancel", close), submitter] : button("Close", close);
  const reminder = hint("Escape does not discard what you have typed. Cancel does.");
  let isEdited = false;

  // The browser lets a page refuse only one cancel event in a row, so the key itself is stopped.
  function onkeydown(event) {
    if (event.key !== "Escape" || !isEdited) return;
    event.preventDefault();
    errors.element.before(reminder);
  }

  function oninput({ target }) {
    isEdited ||= target.matches("textarea, [type=text], [type=password]");
  }

  async function act() {
    const outcome = await action?.();
    if (!outcome?.staysOpen) close();
  }

  function setVerb(text, newKind = "primary") {
    submitter.textContent = text;
    submitter.className = newKind;
  }

  const dialog = h(
    "dialog",
    { "aria-labelledby": heading.id, onclose: () => dialog.remove(), onkeydown, oninput },
    form(act, errors, heading, content, errors.element, h("footer", { class: "row" }, buttons)),
  );
  // Inside the page, so that it goes when the page does.
  document.querySelector("main").append(dialog);
  dialog.showModal();
  return { setVerb, submit: () => submitter.click() };
}
