// Edits a query's where: a row for each plain condition, and JSON for the OR and AND that rows cannot show.

import { h } from "/console/lib/dom.js";
import { compact, isObject, parse, parseTypedObject } from "/console/lib/json.js";
import { button, checkbox, field, input, jsonInput, select } from "/console/ui/forms.js";
import { icon } from "/console/ui/icons.js";

const OPERATORS = ["EQ", "NE", "GT", "GTE", "LT", "LTE", "IN", "NIN", "EX", "CONTAINS", "STARTS_WITH"];

/** Gives its `rows`, its `tools` and the field for `nested` conditions, for the form to lay out. */
export function filterEditor(where, onRemoved) {
  const { isAny, plain, rest } = split(where);
  const conditions = new Set();
  const rows = h("div", { class: "stack tight slot" });
  const any = checkbox("Match any", isAny);
  const adder = button([icon("plus"), "Add filter"], () => add([]).focus());
  const hasNested = Object.keys(rest).length > 0;
  const nested = jsonInput(hasNested ? compact(rest) : "", 2);

  function add([name, operatorName, value]) {
    const fieldName = input({ value: name, "aria-label": "Field", placeholder: "Field", required: true });
    const operator = select(OPERATORS, { value: operatorName, "aria-label": "Operator" });
    const operand = input({ value: compact(value), "aria-label": "Value", placeholder: 'Text, 5, true or ["a", "b"]' });
    const remover = button(icon("cross"), remove, "quiet", { "aria-label": "Remove filter" });
    const row = h("div", { class: "filter" }, fieldName, operator, operand, remover);
    const condition = () => [fieldName.value.trim(), operator.value, jsonOrText(operand.value)];

    function remove() {
      conditions.delete(condition);
      row.remove();
      adder.focus();
      onRemoved();
    }

    conditions.add(condition);
    rows.append(row);
    return fieldName;
  }

  function read() {
    const typed = [...conditions].map((condition) => condition());
    const ofRows = any.box.checked ? anyOf(typed) : allOf(typed);
    const further = parseTypedObject(nested.value, "Further conditions");
    const overlaps = Object.keys(further).some((key) => Object.hasOwn(ofRows, key));
    const whole = overlaps ? { AND: [ofRows, further] } : { ...ofRows, ...further };
    return Object.keys(whole).length ? whole : undefined;
  }

  for (const condition of plain) add(condition);
  const hint = 'They must hold too. For example: {"OR": [{"a": {"EQ": 1}}, {"b": {"GT": 2}, "c": {"EX": true}}]}';
  return { rows, tools: [adder, any.element], nested: field("Further conditions", nested, hint), hasNested, read };
}

/** A plain condition is [field, operator, operand]. */
function split(where) {
  const { OR: sides, ...others } = where;
  const isSingle = (side) => isObject(side) && Object.values(side).every(isObject) && conditionsIn(side).length === 1;
  if (Array.isArray(sides) && sides.every(isSingle)) {
    return { isAny: true, plain: sides.flatMap(conditionsIn), rest: others };
  }
  const rest = Object.fromEntries(Object.entries(where).filter(([, tests]) => !isObject(tests)));
  return { isAny: false, plain: conditionsIn(where), rest };
}

function conditionsIn(where) {
  const fields = Object.entries(where).filter(([, tests]) => isObject(tests));
  return fields.flatMap(([name, tests]) => Object.entries(tests).map((test) => [name, ...test]));
}

const whereOf = ([name, operator, operand]) => ({ [name]: { [operator]: operand } });
const anyOf = (conditions) => (conditions.length ? { OR: conditions.map(whereOf) } : {});

/** An operator that a field has twice goes under AND. */
function allOf(conditions) {
  const tests = new Map();
  const repeats = [];
  for (const [name, operator, operand] of conditions) {
    const others = tests.get(name) ?? {};
    if (operator in others) repeats.push(whereOf([name, operator, operand]));
    else tests.set(name, { ...others, [operator]: operand });
  }
  const where = Object.fromEntries(tests);
  return repeats.length ? { ...where, AND: repeats } : where;
}

function jsonOrText(text) {
  try {
    return parse(text);
  } catch {
    return text;
  }
}
