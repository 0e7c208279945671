import { fill, h } from "/console/lib/dom.js";
import { parseTypedObject } from "/console/lib/json.js";
import { checkbox, field, input, select } from "/console/ui/forms.js";
import { muted } from "/console/ui/parts.js";

const ANONYMOUS_ROLE = "rbs_anonymous_user";
const LABELS = {
  admin: "The admin",
  user: "A user with roles",
  anonymous: "An anonymous user",
  service: "A service",
  nobody: "Someone with no token",
};

/**
 * Asks who calls, offering these keys of LABELS. read() gives {kind, userId?, roles?, claims?, serviceId?}.
 * state() gives the parameters of an address from which it starts with the same choices.
 */
export function callerPicker({ project, params }, kinds) {
  const offered = kinds.filter((each) => each !== "service" || project.services.length);
  const options = offered.map((each) => [each, LABELS[each]]);
  const kind = select(options, { value: offered.find((each) => each === params.get("caller")), onchange: showDetails });
  const userId = input({ value: params.get("userId") ?? "test-user", required: true });
  const claims = input({ class: "mono", placeholder: "{}", value: params.get("claims") });
  const serviceIds = project.services.map((service) => service.serviceId);
  const serviceId = select(serviceIds, { value: serviceIds.find((each) => each === params.get("serviceId")) });
  const names = project.roles.map((role) => role.roleName).filter((name) => name !== ANONYMOUS_ROLE);
  const ticked = params.has("userId") ? params.getAll("role") : names.slice(0, 1);
  const roles = names.map((name) => ({ name, ...checkbox(name, ticked.includes(name)) }));
  const chosenRoles = () => roles.filter((role) => role.box.checked).map((role) => role.name);
  const boxes = roles.length ? roles.map((role) => role.element) : muted("The template has no roles for users.");
  const details = h("div", { class: "stack slot" });
  const detailsByKind = {
    user: [
      h("div", { class: "pair" }, field("User id", userId), field("Claims", claims)),
      h("fieldset", {}, h("legend", {}, "Roles"), h("div", { class: "row" }, boxes)),
    ],
    service: field("Service", serviceId),
  };

  function showDetails() {
    fill(details, detailsByKind[kind.value]);
  }

  function read() {
    if (kind.value === "service") return { kind: "service", serviceId: serviceId.value };
    if (kind.value !== "user") return { kind: kind.value };
    const chosen = chosenRoles();
    if (!chosen.length) throw new Error("Choose at least one role.");
    return {
      kind: "user",
      userId: userId.value.trim(),
      roles: chosen,
      claims: parseTypedObject(claims.value, "Claims"),
    };
  }

  function state() {
    const [isUser, isService] = [kind.value === "user", kind.value === "service"];
    return {
      caller: kind.value,
      userId: isUser && userId.value,
      role: isUser && chosenRoles(),
      claims: isUser && claims.value,
      serviceId: isService && serviceId.value,
    };
  }

  showDetails();
  return { element: [field("Caller", kind), details], read, state };
}
