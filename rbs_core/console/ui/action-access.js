// Who may send an action, who receives it, and its rate limit.

import { fill, h } from "/console/lib/dom.js";
import { count, duration } from "/console/lib/format.js";
import { latestOnly } from "/console/lib/polling.js";
import { chips, code, failure, muted, properties } from "/console/ui/parts.js";

const FULL_NAME = /^[\w-]+\.[\w-]+\.(request|get|event)\.[\w-]+$/;

export const countedFor = ({ by }) => (by === "user" ? "user or service" : by);

/** Call `describe` whenever the action's name changes. */
export function actionAccess(api) {
  const element = h("div", {});
  const advice = muted("Give an action's full name, as in company.model.request.NAME.");
  let action;
  const load = latestOnly(read, (content) => fill(element, content));

  function read() {
    return FULL_NAME.test(action) ? api.admin("DESCRIBE_ACTION", { action }).then(accessView, failure) : advice;
  }

  function describe(name) {
    if (name === action) return;
    action = name;
    fill(element, advice);
    load();
  }

  return { element, describe };
}

function accessView({ roles, senders, receivers, rateLimit }) {
  return properties({
    "Allowed roles": chips(roles),
    "Allowed services": chips(senders),
    "Received by": chips(receivers, "Nobody"),
    "Rate limit": rateLimit ? limitText(rateLimit) : muted("None"),
  });
}

function limitText(limit) {
  const allowance = `${count(limit.max)} in ${duration(limit.duration)} for each ${countedFor(limit)}, shared by `;
  return [allowance, code(limit.action)];
}
