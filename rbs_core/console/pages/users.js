import { accountList } from "/console/accounts/account-list.js";
import { findAccount } from "/console/accounts/dialogs.js";
import { h } from "/console/lib/dom.js";
import { field, form, input, submit } from "/console/ui/forms.js";
import { card, errorSlot, padded, pageHeader, toast } from "/console/ui/parts.js";

export function usersPage(page) {
  const logOut = h("div", { class: "halves" }, logOutCard(page));
  if (page.project.accounts) return [accountList(page), logOut];
  const lead = "This project keeps no accounts, so it has no list of users. The template's accounts key turns them on.";
  return [pageHeader("Users", lead), logOut];
}

function logOutCard({ api, project }) {
  const errors = errorSlot();
  const userId = input({ required: true });

  async function logOut() {
    const id = userId.value.trim();
    if (!id) throw new Error("Give a user id.");
    const lacksAccount = project.accounts && !(await findAccount(api, id));
    // A custom token can name a user who has no account.
    await api.core("LOGOUT_USER", { userId: id, allTokens: true });
    if (lacksAccount) {
      throw new Error(`No account has the id ${id}. Only logins from custom tokens for that id, if any, have ended.`);
    }
    toast(`Every login of ${id} has ended.`);
    userId.value = "";
  }

  const content = form(
    logOut,
    errors,
    h("p", {}, "Ends every login of the user: tokens stop working and sockets close. The user can sign in again."),
    field("User id", userId, "The id, and not an email or a username. Letter case counts."),
    errors.element,
    h("div", { class: "row" }, submit("Log out everywhere", "primary danger")),
  );
  return card("Log a user out", padded(content));
}
