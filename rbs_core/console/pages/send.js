import { ONCE } from "/console/lib/api.js";
import { fill, h } from "/console/lib/dom.js";
import { count, duration } from "/console/lib/format.js";
import { isObject, parseTyped, pretty } from "/console/lib/json.js";
import { exampleOf, fieldsOf } from "/console/lib/schema.js";
import { actionAccess } from "/console/ui/action-access.js";
import { answerSlot } from "/console/ui/answer.js";
import { callerPicker } from "/console/ui/caller-picker.js";
import { afterEdits, field, form, input, jsonInput, submit } from "/console/ui/forms.js";
import { foldedJson, jsonBlock } from "/console/ui/json-view.js";
import { badge, card, code, empty, errorSlot, muted, padded, pageHeader, table } from "/console/ui/parts.js";

// A longer payload is not kept for Back and a reload.
const MAX_KEPT_LENGTH = 100_000;
// These need more than the fields that their schemas require.
const EXAMPLES = {
  "rbs.core.request.PUT_DOCUMENT": { path: "", data: {} },
  "rbs.core.request.WRITE_BATCH": { writes: [{ put: { path: "", data: {} } }] },
  "rbs.core.request.GENERATE_CUSTOM_TOKEN": { userId: "", roleNames: [""] },
};
const OPTIONS = ["targetServiceId", "relatedUserId"];
const FIELD_COLUMNS = [
  { title: "Field", cell: ({ name, isRequired }) => [code(name), " ", isRequired && badge("required")] },
  { title: "Type", cell: ({ type, description }) => [code(type), h("p", { class: "hint" }, description)] },
];

export function sendPage(page) {
  const { api, project, params, remember } = page;
  const known = knownActions(project);
  const errors = errorSlot();
  const caller = callerPicker(page, ["admin", "user", "anonymous", "nobody"]);
  const chooser = actionChooser(known, () => startFrom(known[chooser.value]));
  const action = input({ class: "mono", required: true, placeholder: "company.model.request.NAME", oninput: onTyped });
  const payload = jsonInput(params.get("payload") ?? "{}", 7);
  const options = OPTIONS.map((name) => [name, input({ value: params.get(name) })]);
  const schema = h("div");
  const access = actionAccess(api);
  const reply = answerSlot(noReply);
  const entryOf = () => known.find((each) => each.action === action.value.trim());
  const optionValues = () => options.map(([name, control]) => [name, control.value.trim()]);
  let untouched = params.has("payload") ? null : payload.value;

  function startFrom(entry) {
    if (entry) {
      action.value = entry.action;
      payload.value = pretty(entry.example ?? exampleOf(entry.input));
      untouched = payload.value;
    }
    describe(entry);
  }

  function onTyped() {
    const entry = entryOf();
    if (payload.value === untouched) startFrom(entry);
    else describe(entry);
  }

  function describe(entry) {
    chooser.value = entry ? known.indexOf(entry) : "";
    fill(schema, entry && schemaCard(entry));
    access.describe(action.value.trim());
  }

  async function send() {
    const [name, who, body] = [action.value.trim(), caller.read(), parseTyped(payload.value, "The payload")];
    const query = Object.fromEntries(optionValues().filter(([, value]) => value));
    const credentials = await api.credentialsOf(who);
    const began = performance.now();
    const answer = await api.send(credentials, name, body, { ...ONCE, query });
    return replyView(answer, Math.round(performance.now() - began));
  }

  function keepRequest() {
    const isKept = !entryOf()?.isPrivate && payload.value.length <= MAX_KEPT_LENGTH;
    const fields = { action: action.value, payload: isKept && payload.value, ...Object.fromEntries(optionValues()) };
    remember({ ...fields, ...caller.state() });
  }

  action.value = params.get("action") ?? "";
  onTyped();
  const optionFields = options.map(([name, control]) => field(name, control));
  const request = form(
    () => reply.ask(send),
    errors,
    field("Start from", chooser),
    field("Action", action),
    caller.element,
    field("Payload", payload),
    h(
      "details",
      { open: OPTIONS.some((name) => params.has(name)) },
      h("summary", {}, "Options"),
      h("div", { class: "pair" }, optionFields),
    ),
    errors.element,
    h("div", { class: "row" }, submit("Send")),
  );
  request.addEventListener("input", reply.outdate);
  afterEdits(request, keepRequest);
  const results = h(
    "div",
    { class: "stack" },
    card("Reply", reply.element),
    card("Access", padded(access.element)),
    schema,
  );
  return [
    pageHeader("Send an action", "It is a real call, with real effects."),
    h("div", { class: "halves" }, card("Request", padded(request)), results),
  ];
}

const noReply = () => empty("No reply yet", "Choose an action and send it.", "send");

function knownActions({ services, processSchemaList, coreActions }) {
  const ofServices = services.flatMap(({ serviceId, schemaList }) =>
    schemaList.flatMap((entry) => entry.actions.map((action) => ({ ...entry, action, group: serviceId }))),
  );
  const ofProcesses = processSchemaList.map((process) => ({
    ...process,
    group: "Processes",
    label: process.processId,
    action: "rbs.process.request.START",
    example: { processId: process.processId, payload: exampleOf(process.input) },
  }));
  const ofCore = coreActions.map((entry) => ({
    ...entry,
    group: entry.action.split(".", 2).join("."),
    description: entry.input.description,
    example: EXAMPLES[entry.action],
  }));
  return [...ofServices, ...ofProcesses, ...ofCore];
}

function actionChooser(known, onchange) {
  const option = (entry) => h("option", { value: known.indexOf(entry) }, entry.label ?? entry.action);
  const groups = [...Map.groupBy(known, (entry) => entry.group)];
  return h(
    "select",
    { onchange },
    h("option", { value: "" }, "Choose a schema, or type any action below"),
    groups.map(([label, entries]) => h("optgroup", { label }, entries.map(option))),
  );
}

function schemaCard({ description, input: schema }) {
  const fields = fieldsOf(schema);
  return card("Schema", [
    description ? padded(h("p", {}, description)) : null,
    fields.length > 0 && table("Fields", FIELD_COLUMNS, fields),
    padded(isObject(schema) ? foldedJson("JSON Schema", schema) : muted("The payload has no schema.")),
  ]);
}

function replyView({ status, headers, size, body }, milliseconds) {
  const statusBadge = (label, number) => badge(`${label} ${number}`, number < 400 ? "good" : "bad");
  const elements = Array.isArray(body) ? body : [];
  const cache = headers.get("x-rbs-cache");
  return padded(
    h(
      "div",
      { class: "row" },
      statusBadge("HTTP", status),
      elements.map((element) => statusBadge(element.serviceId, element.status)),
      cache && badge(`cache ${cache}`),
      muted(duration(milliseconds)),
    ),
    body === undefined ? muted(`${count(size)} bytes of ${headers.get("content-type")}`) : jsonBlock(body),
    h("p", { class: "hint" }, "Request id ", code(headers.get("x-request-id"))),
  );
}
