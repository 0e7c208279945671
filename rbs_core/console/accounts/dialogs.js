import { ONCE } from "/console/lib/api.js";
import { h } from "/console/lib/dom.js";
import { moment } from "/console/lib/format.js";
import { compact, parseTypedObject, pretty } from "/console/lib/json.js";
import { merge } from "/console/lib/merge.js";
import { openDialog } from "/console/ui/dialog.js";
import { checkbox, field, input, jsonInput } from "/console/ui/forms.js";
import { chips, code, properties, toast } from "/console/ui/parts.js";

const ANONYMOUS_ROLE = "rbs_anonymous_user";

export const nameOf = ({ email, username, userId }) => email ?? username ?? userId;

export function askToCreate({ api, project }, onDone) {
  const userId = input({ class: "mono" });
  const editor = accountEditor(project, { roleNames: [project.accounts.roleNames].flat(), claims: {} });
  openDialog({
    title: "New account",
    content: [editor.element, field("User id", userId, "Leave it empty for a new one.")],
    verb: "Create",
    async action() {
      const account = { ...editor.changes(), userId: userId.value.trim() || undefined };
      if (!account.email && !account.username && !account.userId) throw new Error("Give an email or a username.");
      // PUT_ACCOUNT would change the account that has this id.
      if (account.userId && (await findAccount(api, account.userId))) throw new Error("That user id has an account.");
      await api.core("PUT_ACCOUNT", account, ONCE);
      toast("Created.");
      await onDone();
    },
  });
}

export function askToEdit({ api, project }, account, onDone) {
  const editor = accountEditor(project, account);
  const about = properties({
    "User id": code(account.userId),
    Created: moment(account.createdAt),
    Password: account.hasPassword ? "Set" : "None",
  });
  let warnedOf;
  openDialog({
    title: "Edit account",
    content: [about, editor.element],
    verb: "Save",
    async action() {
      const current = await existingAccount(api, account.userId);
      const { changes, collisions } = mergeEdit(account, editor.changes(), current);
      if (collisions.length && compact(collisions) !== warnedOf) {
        warnedOf = compact(collisions);
        const list = collisions.map(({ field, theirs }) => `${field} to ${compact(theirs) ?? "nothing"}`).join(", ");
        throw new Error(`Not saved: meanwhile someone changed ${list}. Save again to keep your values.`);
      }
      await api.core("PUT_ACCOUNT", { userId: account.userId, ...changes });
      toast("Saved.");
      await onDone();
    },
  });
}

export function askToDisable({ api }, account, onDone) {
  openDialog({
    title: "Disable this account?",
    content: h("p", {}, code(nameOf(account)), " is logged out everywhere, and cannot sign in until you enable it."),
    verb: "Disable",
    kind: "primary danger",
    async action() {
      await changeAccount(api, account.userId, { disabled: true });
      toast("Disabled.");
      await onDone();
    },
  });
}

export function askToDelete({ api, project }, account, onDone) {
  const patterns = [project.accounts.deleteWithAccount ?? []].flat();
  const paths = patterns.map((pattern) => pattern.replaceAll("{userId}", () => account.userId));
  openDialog({
    title: "Delete this account?",
    content: [
      h("p", {}, code(nameOf(account)), " will be gone for good."),
      paths.length ? h("p", {}, "So will all at and beneath ", chips(paths)) : h("p", {}, "Its documents stay."),
    ],
    verb: "Delete",
    kind: "primary danger",
    async action() {
      await existingAccount(api, account.userId);
      await api.core("DELETE_ACCOUNT", { userId: account.userId });
      toast("Deleted.");
      await onDone();
    },
  });
}

export async function changeAccount(api, userId, changes) {
  // PUT_ACCOUNT would make it again.
  await existingAccount(api, userId);
  await api.core("PUT_ACCOUNT", { userId, ...changes });
}

export async function findAccount(api, userId) {
  return (await api.core("LIST_ACCOUNTS", { userId })).data[0];
}

async function existingAccount(api, userId) {
  const account = await findAccount(api, userId);
  if (!account) throw new Error("The account has been deleted.");
  return account;
}

/** A put replaces the roles and the claims whole, so an edit of `base` is applied to those of `current`. */
function mergeEdit(base, { roleNames, ...edited }, current) {
  const { merged, collisions } = merge(base, { ...base, ...edited }, current);
  const changes = Object.fromEntries(Object.keys(edited).map((name) => [name, merged[name]]));
  if (roleNames) {
    const kept = current.roleNames.filter((name) => roleNames.includes(name) || !base.roleNames.includes(name));
    changes.roleNames = [...new Set([...kept, ...roleNames.filter((name) => !base.roleNames.includes(name))])];
  }
  return { changes, collisions };
}

/** changes() gives only what was edited, so that saving cannot undo what the user has changed meanwhile. */
function accountEditor(project, account) {
  const texts = { email: input({ value: account.email }), username: input({ value: account.username }) };
  const password = input({ type: "password", autocomplete: "new-password" });
  const claims = jsonInput(pretty(account.claims), 3);
  const defined = project.roles.map((role) => role.roleName).filter((name) => name !== ANONYMOUS_ROLE);
  // The account's own come first, as its first role is its tokens' identity.
  const names = [...new Set([...account.roleNames, ...defined])];
  const roles = names.map((name) => ({ name, ...checkbox(name, account.roleNames.includes(name)) }));
  const removeOtp = checkbox("Remove the second factor");
  const hint = account.userId ? "A new password or email ends the account's logins." : "It may be left empty.";

  function changes() {
    const edited = { newPassword: password.value || undefined, removeOtp: removeOtp.box.checked || undefined };
    for (const [name, control] of Object.entries(texts)) {
      const text = control.value.trim();
      if (text !== (account[name] ?? "")) edited[name] = text || null;
    }
    const roleNames = roles.filter((role) => role.box.checked).map((role) => role.name);
    if (!roleNames.length) throw new Error("Choose at least one role.");
    for (const [name, value] of Object.entries({ roleNames, claims: parseTypedObject(claims.value, "Claims") })) {
      if (compact(value) !== compact(account[name])) edited[name] = value;
    }
    return edited;
  }

  const boxes = roles.map((role) => role.element);
  const element = [
    h("div", { class: "pair" }, field("Email", texts.email), field("Username", texts.username)),
    field(account.userId ? "New password" : "Password", password, hint),
    h("fieldset", {}, h("legend", {}, "Roles"), h("div", { class: "row" }, boxes)),
    field("Claims", claims),
    account.hasOtp && removeOtp.element,
  ];
  return { element, changes };
}
