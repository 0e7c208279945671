import { count, duration } from "/console/lib/format.js";
import { actionAccess, countedFor } from "/console/ui/action-access.js";
import { afterEdits, field, input } from "/console/ui/forms.js";
import { card, chips, code, empty, padded, pageHeader, records } from "/console/ui/parts.js";

const COLUMNS = [
  { title: "Action", cell: ({ action }) => code(action), kind: "unbroken" },
  { title: "Calls", cell: ({ max }) => count(max), kind: "number" },
  { title: "Window", cell: (limit) => duration(limit.duration), kind: "number" },
  { title: "Counted for each", cell: countedFor, kind: "unbroken" },
];

export function limitsPage(page) {
  const { rateLimitOptions, whiteList } = page.project.rateLimit;
  const none = empty("No rate limits", "Add them under rateLimit in the project's template.", "gauge");
  return [
    pageHeader("Rate limits", "The first limit that matches an action applies, across all processes."),
    card("Limits", rateLimitOptions.length ? records("Limits", COLUMNS, rateLimitOptions) : none),
    card("Exempt addresses", padded(chips(whiteList))),
    lookupCard(page),
  ];
}

function lookupCard({ api, params, remember }) {
  const access = actionAccess(api);
  const describe = () => access.describe(action.value.trim());
  const action = input({ class: "mono", value: params.get("action"), oninput: describe });
  afterEdits(action, () => remember({ action: action.value }));
  describe();
  return card("What applies to an action", padded(field("Action", action), access.element));
}
