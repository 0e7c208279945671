// An address is #/project/page?parameters. It is in the fragment, so the server needs to know no page.

export function currentRoute() {
  const [path, ...query] = location.hash.slice(1).split("?");
  const [projectId, pageId] = path.split("/").filter(Boolean).map(decoded);
  return { projectId, pageId, params: new URLSearchParams(query.join("?")) };
}

export function hrefOf(projectId, pageId, query = {}) {
  return `#/${projectId}/${pageId}${searchOf(query)}`;
}

export function go(href) {
  location.hash = href;
}

/** Sets parameters of the open page's address, so that Back and a reload find its state. An empty one is removed. */
export function remember(changes) {
  const [path] = location.hash.split("?");
  const { params } = currentRoute();
  for (const [name, values] of Object.entries(changes)) {
    params.delete(name);
    for (const value of [values].flat().filter(Boolean)) params.append(name, value);
  }
  history.replaceState(null, "", (path || "#") + searchOf(params));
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
