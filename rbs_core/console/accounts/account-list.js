import {
  askToCreate,
  askToDelete,
  askToDisable,
  askToEdit,
  changeAccount,
  findAccount,
  nameOf,
} from "/console/accounts/dialogs.js";
import { h } from "/console/lib/dom.js";
import { moment } from "/console/lib/format.js";
import { poll } from "/console/lib/polling.js";
import { actionButton, afterEdits, button, input } from "/console/ui/forms.js";
import { icon } from "/console/ui/icons.js";
import { createPager } from "/console/ui/pager.js";
import {
  badge,
  chips,
  empty,
  errorSlot,
  liveState,
  loading,
  muted,
  pageHeader,
  records,
  toast,
} from "/console/ui/parts.js";

const PAGE_SIZE = 25;
// The longest email.
const MAX_SEARCH_LENGTH = 254;

export function accountList(page) {
  const { api, project, params, remember, signal } = page;
  const [state, errors] = [liveState(), errorSlot()];
  const list = h("div", { class: "card" }, loading());
  const search = input({
    type: "search",
    "aria-label": "Search",
    placeholder: "Email, username or id",
    maxlength: MAX_SEARCH_LENGTH,
    value: params.get("search"),
  });
  const pager = createPager(page, list, { read, view });
  const reload = () => pager.load().catch(state.show);
  const columns = [
    { title: "Account", cell: names, kind: "prose" },
    { title: "Roles", cell: ({ roleNames }) => chips(roleNames) },
    { title: "Status", cell: status },
    { title: "Last sign-in", cell: ({ signedInAt }) => (signedInAt ? moment(signedInAt) : muted("Never")) },
    { title: h("span", { class: "unseen" }, "Tools"), cell: tools, kind: "number" },
  ];
  let sought = search.value.trim();

  async function read(_paginationToken) {
    const query = { search: sought || undefined, limit: PAGE_SIZE, _paginationToken };
    const isIdSought = sought && !_paginationToken;
    const [found, byId] = await Promise.all([api.core("LIST_ACCOUNTS", query), isIdSought && findAccount(api, sought)]);
    if (!byId) return found;
    return { ...found, data: [byId, ...found.data.filter(({ userId }) => userId !== byId.userId)] };
  }

  function view({ data }) {
    if (data.length) return records("Accounts", columns, data);
    return sought
      ? empty("No account matches", "Type the start of an email or a username, or a whole user id.", "user")
      : empty("No accounts", "Users appear here when they sign up, or when you create or import them.", "user");
  }

  function showFirstPage() {
    sought = search.value.trim();
    remember({ search: sought });
    return pager.restart().catch(state.show);
  }

  function showNewest() {
    search.value = "";
    return showFirstPage();
  }

  function tools(account) {
    const named = (label) => ({ "aria-label": `${label} ${nameOf(account)}` });
    const tool = (label, ask, kind = "") =>
      button(label, () => ask({ api, project }, account, reload), `small ${kind}`, named(label));
    const toggle = account.disabled
      ? actionButton("Enable", () => enable(account), errors, "small", named("Enable"))
      : tool("Disable", askToDisable);
    return h("div", { class: "tools" }, tool("Edit", askToEdit), toggle, tool("Delete", askToDelete, "danger"));
  }

  async function enable({ userId }) {
    await changeAccount(api, userId, { disabled: false });
    toast("Enabled.");
    await reload();
  }

  afterEdits(search, () => search.value.trim() === sought || showFirstPage());
  poll(signal, 5000, pager.load, state.show);
  const create = button([icon("plus"), "New account"], () => askToCreate({ api, project }, showNewest), "primary");
  const header = pageHeader("Users", "The project's accounts, newest first.", state.light, search, create);
  return [header, state.element, errors.element, list];
}

function names({ userId, email, username, claims }) {
  const known = [email, username].filter(Boolean);
  // An identity provider's user has an email only as a claim.
  if (!known.length && typeof claims.email === "string") known.push(claims.email);
  return [known.length > 0 && h("p", {}, known.join(" · ")), h("p", { class: "hint mono" }, userId)];
}

function status({ disabled, hasOtp }) {
  const state = disabled ? badge("Disabled", "bad") : badge("Active", "good");
  return h("span", { class: "chips" }, state, hasOtp && badge("Second factor"));
}
