// An answer of EXPLAIN.

import { h } from "/console/lib/dom.js";
import { jsonInline } from "/console/ui/json-view.js";
import { badge, card, code, muted } from "/console/ui/parts.js";

const MAX_VALUE_LENGTH = 2000;
const TONES = { yes: "good", no: "bad", depends: "warn" };
const HOLDS = { yes: "Holds", no: "Fails", depends: "Depends" };
const GRANTS = { yes: "Grants", no: "Does not grant", depends: "Depends on the document" };

export function explanationView({ allowed, summary, action, permitted, operation, definitions }) {
  const decision = h(
    "div",
    { class: `notice decision stack tight ${allowed ? "good" : "bad"}` },
    h("strong", {}, summary),
    h("p", {}, permitted ? "The caller may send " : "The caller has no permission to send ", code(action), "."),
  );
  return [decision, definitions.map((definition) => definitionView(definition, operation))];
}

function definitionView({ path, grants, lookups, pathRules, overrides, note }, operation) {
  const found = Object.entries(lookups).map(lookupText);
  const rules = pathRules.map((rule) => ruleView(rule, operation));
  const content = [
    note && h("div", { class: "rule" }, muted(note)),
    found.length > 0 && h("div", { class: "rule" }, found),
    rules,
  ];
  const outcome = overrides === "yes" ? badge("Overrides every grant", "bad") : badge(GRANTS[grants], TONES[grants]);
  return card(code(path), content, outcome);
}

function ruleView({ position, grants, holds, decides, needsAll, entries, fields, overrides }, operation) {
  const denial = overrides ? "override every grant of" : "withhold";
  const joint = () => h("p", { class: "joint" }, needsAll ? "and" : "or");
  return h(
    "div",
    { class: "rule" },
    h(
      "div",
      { class: "row" },
      h("h3", {}, `Rule ${position + 1}, to ${grants ? "grant" : denial} ${operation}`),
      badge(decides ? "Holds, and decides" : HOLDS[holds], decides ? TONES[grants ? "yes" : "no"] : "plain"),
    ),
    entries.length === 0 && muted("It has no conditions."),
    entries.map((conditions, index) => [index > 0 && joint(), conditions.map(conditionView)]),
    fields && [h("p", { class: "joint" }, "and in any case"), conditionView(fields)],
  );
}

function conditionView({ field, operator, operand, holds, value, operandValue, note }) {
  const unknown = holds === "depends" ? "not known yet" : "missing";
  const seen = (name, found) =>
    h("p", { class: "hint" }, `${name} is `, found === undefined ? unknown : jsonInline(found, MAX_VALUE_LENGTH));
  const isReference = typeof operand === "string" && operand.startsWith("$.");
  return h(
    "div",
    { class: "condition" },
    badge(HOLDS[holds], TONES[holds]),
    h(
      "div",
      {},
      conditionText(field, operator, operand),
      seen(field, value),
      isReference && seen(operand.slice(2), operandValue),
      note && h("p", { class: "hint" }, `Note: ${note}`),
    ),
  );
}

export function conditionText(field, operator, operand) {
  const sign = h("code", { class: "operator" }, operator);
  return h("p", { class: "mono" }, field, " ", sign, " ", jsonInline(operand, Infinity));
}

export function lookupText([name, path]) {
  return h("p", {}, muted("Lookup "), code(name), path ? [muted(" reads "), code(path)] : muted(" names nothing"));
}
