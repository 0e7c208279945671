// An address is #/project/page?parameters. It is in the fragment, so the server needs to know no page.

// Typed JSON may hold anything. It is kept in the state of the tab's history entry, as the browser lists, suggests and
// syncs addresses.
const PRIVATE_PARAMETERS = ["payload", "claims", "data", "options", "documents"];
// A browser saves that state to restore its tabs, so it gets nothing that is plainly secret either.
const SECRET = /password|secret|(access|refresh|custom)Token/i;

export function currentRoute() {
  const [path, ...query] = location.hash.slice(1).split("?");
  const [projectId, pageId] = path.split("/").filter(Boolean).map(decoded);
  const params = new URLSearchParams(query.join("?"));
  for (const [name, value] of Object.entries(history.state ?? {})) params.set(name, value);
  return { projectId, pageId, params };
}

export function hrefOf(projectId, pageId, query = {}) {
  return `#/${projectId}/${pageId}${searchOf(query)}`;
}

export function go(href) {
  location.hash = href;
}

/** Sets parameters of the open page, so that Back and a reload find its state. An empty one is removed. */
export function remember(changes) {
  const [path] = location.hash.split("?");
  const { params } = currentRoute();
  for (const [name, values] of Object.entries(changes)) {
    params.delete(name);
    for (const value of [values].flat().filter(Boolean)) params.append(name, value);
  }
  const state = {};
  for (const name of PRIVATE_PARAMETERS) {
    if (params.has(name) && !SECRET.test(params.get(name))) state[name] = params.get(name);
    params.delete(name);
  }
  history.replaceState(state, "", (path || "#") + searchOf(params));
}

function searchOf(query) {
  const search = new URLSearchParams(query).toString().replaceAll("%2F", "/");
  return search && `?${search}`;
}

// The browser percent-encodes what is not ASCII.
function decoded(name) {
  try {
    return decodeURIComponent(name);
  } catch {
    return name;
  }
}
