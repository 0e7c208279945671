// Signs in, then shows the page that the address names.

import { listProjects, ProjectApi, session } from "/console/lib/api.js";
import { fill, h } from "/console/lib/dom.js";
import { keepsNumbersExact } from "/console/lib/json.js";
import { pause, poll } from "/console/lib/polling.js";
import { currentRoute, hrefOf, remember } from "/console/lib/router.js";
import { applyTheme } from "/console/lib/theme.js";
import { stopRecording } from "/console/lib/traffic-recorder.js";
import { PAGES } from "/console/pages/index.js";
import { signInPage } from "/console/pages/sign-in.js";
import { button, ignoreDoubleClicks } from "/console/ui/forms.js";
import { empty, failure, loading } from "/console/ui/parts.js";
import { createShell } from "/console/ui/shell.js";

const RELOAD_POLL_MILLISECONDS = 2000;

const app = document.getElementById("app");
let shell = null;
let visit = new AbortController();

async function start() {
  if (!keepsNumbersExact) {
    return fill(app, empty("This browser is too old", "It would round large integers. Use a current one."));
  }
  if (!session.token) return askForToken();
  try {
    shell = createShell(await listProjects(session.token));
  } catch (error) {
    if (error.status === 401) return refuseToken();
    return fill(app, h("main", { class: "alone" }, failure(error, button("Try again", start))));
  }
  fill(app, shell.element);
  await showPage();
}

function askForToken(reason) {
  shell = null;
  visit.abort();
  stopRecording();
  document.title = "Sign in · rbs-core";
  fill(app, signInPage(start, reason));
  app.querySelector("input").focus();
}

function refuseToken() {
  session.end();
  askForToken("The server no longer accepts your token. Sign in again.");
}

async function showPage() {
  if (!shell) return;
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  const { main, projects } = shell;
  const { projectId = projects[0].projectId, pageId = "overview", params } = currentRoute();
  const page = PAGES.find((each) => each.id === pageId);
  const isServed = projects.some((each) => each.projectId === projectId);
  shell.mark(isServed ? projectId : projects[0].projectId, pageId);
  if (!page || !isServed) {
    return fill(main, empty(isServed ? "No such page" : "No such project", "Choose one from the menu."));
  }
  document.title = `${page.title} · ${projectId} · rbs-core`;
  fill(main, loading());
  const api = new ProjectApi(projectId, refuseToken);
  const href = (id, query) => hrefOf(projectId, id, query);
  let address = location.hash;

  /** A late answer must not write into the address of the next page, which changes a moment before that is shown. */
  function rememberHere(changes) {
    if (signal.aborted || location.hash !== address) return;
    remember(changes);
    address = location.hash;
  }

  try {
    // In this order, a reload between the two is noticed.
    const { version } = await api.admin("CONFIGURATION_STATUS");
    const project = await api.admin("DESCRIBE_PROJECT");
    if (signal.aborted) return;
    fill(main, page.render({ api, project, version, params, href, remember: rememberHere, signal }));
    followReloads(api, version, signal);
  } catch (error) {
    if (!signal.aborted) fill(main, failure(error, button("Try again", showPage)));
  }
}

/** Shows the page afresh after a reload, or offers to if that would take away a form or an error. */
async function followReloads(api, shownVersion, signal) {
  const { main } = shell;
  const news = h("p", {}, "The configuration has been reloaded since this page was opened.");
  const notice = h(
    "div",
    { class: "notice warn row", role: "status" },
    news,
    button("Show the new one", start, "small"),
  );

  async function check() {
    const { version } = await api.admin("CONFIGURATION_STATUS");
    if (version === shownVersion || signal.aborted) return;
    if (!main.querySelector("form, [role=alert]")) await start();
    else if (!notice.isConnected) main.prepend(notice);
  }

  await pause(RELOAD_POLL_MILLISECONDS);
  // The page itself says when the server cannot be reached.
  poll(signal, RELOAD_POLL_MILLISECONDS, check, () => {});
}

addEventListener("hashchange", () => {
  if (!shell?.isSwitching()) shell?.main.focus({ preventScroll: true });
  scrollTo(0, 0);
  showPage();
});
applyTheme();
ignoreDoubleClicks();
start();
