import { h } from "/console/lib/dom.js";
import { parseTypedObject } from "/console/lib/json.js";
import { answerSlot } from "/console/ui/answer.js";
import { callerPicker } from "/console/ui/caller-picker.js";
import { explanationView } from "/console/ui/explanation.js";
import { afterEdits, field, form, input, jsonInput, select, submit } from "/console/ui/forms.js";
import { card, empty, errorSlot, padded, pageHeader } from "/console/ui/parts.js";

const OPERATIONS = ["read", "list", "create", "update", "write", "delete", "expire"];
const PUTS = ["create", "update", "write", "expire"];

export function rulesPage(page) {
  const { api, params, remember } = page;
  const errors = errorSlot();
  const caller = callerPicker(page, ["user", "anonymous", "service", "nobody"]);
  const chosen = OPERATIONS.find((each) => each === params.get("operation"));
  const operation = select(OPERATIONS, { value: chosen, onchange: showFields });
  const path = input({ class: "mono", required: true, placeholder: "/users/u1", value: params.get("path") });
  const data = jsonInput(params.get("data") ?? "{}", 4);
  const options = jsonInput(params.get("options") ?? "{}", 2);
  const documents = jsonInput(params.get("documents") ?? "{}", 4);
  const dataField = h(
    "div",
    { class: "stack" },
    field("Data", data, "What the put sends."),
    field("Rest of the put", options, "Its update, increment, replace, ttlInSeconds, whileConnected or file."),
  );
  const answer = answerSlot(noAnswer);

  function showFields() {
    dataField.hidden = !PUTS.includes(operation.value);
  }

  function keepQuestion() {
    const texts = Object.entries({ operation, path, data, options, documents });
    remember({
      ...caller.state(),
      ...Object.fromEntries(texts.map(([name, { value }]) => [name, value !== "{}" && value])),
    });
  }

  async function explain() {
    const explanation = await api.admin("EXPLAIN", {
      ...(dataField.hidden ? {} : parseTypedObject(options.value, "The rest of the put")),
      caller: askerOf(caller.read()),
      operation: operation.value,
      path: path.value,
      data: dataField.hidden ? {} : parseTypedObject(data.value, "The data"),
      documents: parseTypedObject(documents.value, "Documents"),
    });
    return explanationView(explanation);
  }

  showFields();
  const supposed = field("Documents", documents, "From a path to its data. These stand in for the stored ones.");
  const question = form(
    () => answer.ask(explain),
    errors,
    caller.element,
    h("div", { class: "pair uneven" }, field("Operation", operation), field("Path", path)),
    dataField,
    h("details", { open: params.has("documents") }, h("summary", {}, "Suppose other documents"), supposed),
    errors.element,
    h("div", { class: "row" }, submit("Explain")),
  );
  question.addEventListener("input", answer.outdate);
  afterEdits(question, keepQuestion);
  return [
    pageHeader("Rules", "Why a caller may or may not do something at a path. Nothing is written."),
    h("div", { class: "halves lopsided" }, card("Question", padded(question)), answer.element),
  ];
}

function noAnswer() {
  const advice = "The answer shows each definition that matches, and the values that its conditions saw.";
  return h("div", { class: "card" }, empty("Ask a question", advice, "shield"));
}

function askerOf({ kind, ...details }) {
  return kind === "anonymous" ? { anonymous: true, userId: `anonymous_${"0".repeat(32)}` } : details;
}
