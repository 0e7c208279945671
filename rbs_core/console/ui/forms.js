import { h, newId } from "/console/lib/dom.js";

const TYPING_MILLISECONDS = 250;
const VERBATIM = { spellcheck: "false", autocomplete: "off", autocapitalize: "off" };

/** kind is primary, danger or quiet, and may add small. */
export function button(content, onclick, kind = "", attributes = {}) {
  return h("button", { type: "button", class: kind, onclick, ...attributes }, content);
}

/** A button that runs `action`, one at a time, and shows what it throws in `errors`. */
export function actionButton(content, action, errors, kind, attributes) {
  const element = button(content, () => runAlone(element, action, errors), kind, attributes);
  return element;
}

/** The second click of a double click would repeat an action, or hit whatever has moved under the pointer. */
export function ignoreDoubleClicks() {
  const ignore = (event) => {
    if (event.detail < 2 || !event.target.closest("a, button")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener("click", ignore, { capture: true });
}

export const submit = (content, kind = "primary") => h("button", { type: "submit", class: kind }, content);
export const input = (attributes) => h("input", { type: "text", ...VERBATIM, ...attributes });
export const jsonInput = (value, rows) => h("textarea", { value, rows, ...VERBATIM });

/** An option is a value, or [value, label]. */
export function select(options, attributes) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  const elements = pairs.map(([value, label]) => h("option", { value }, label));
  return h("select", attributes, elements);
}

export function field(label, control, hint) {
  control.id = newId();
  const note = hint && h("p", { class: "hint", id: newId() }, hint);
  if (note) control.setAttribute("aria-describedby", note.id);
  return h("div", { class: "field" }, h("label", { for: control.id }, label), control, note);
}

export function checkbox(label, checked = false) {
  const box = h("input", { type: "checkbox", checked });
  return { box, element: h("label", { class: "check" }, box, label) };
}

/** Runs action(submitter) on submit or Ctrl+Enter, one at a time, and shows what it throws in `errors`. */
export function form(action, errors, ...children) {
  const element = h("form", { class: "stack", onsubmit, onkeydown }, children);

  function onsubmit(event) {
    event.preventDefault();
    runAlone(element, () => action(event.submitter), errors);
  }

  function onkeydown(event) {
    if (event.key !== "Enter") return;
    const isShortcut = event.ctrlKey || event.metaKey;
    // A key that is held down would submit again and again.
    if (isShortcut || (event.repeat && !event.target.matches("textarea"))) event.preventDefault();
    if (isShortcut && !event.repeat) element.requestSubmit();
  }

  return element;
}

/** Calls `save` when the reader pauses in an edit within `element`, or ends it. */
export function afterEdits(element, save) {
  let timer;
  const now = () => {
    clearTimeout(timer);
    save();
  };
  element.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(save, TYPING_MILLISECONDS);
  });
  element.addEventListener("change", now);
  element.addEventListener("submit", now);
}

async function runAlone(element, action, errors) {
  if (element.ariaBusy) return;
  element.ariaBusy = "true";
  errors.show(null);
  try {
    await action();
  } catch (error) {
    errors.show(error);
  } finally {
    element.ariaBusy = null;
  }
}
