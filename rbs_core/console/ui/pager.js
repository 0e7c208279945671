// A listing in pages. A token only leads forward, so the address keeps all those on the way to the open page.

import { h, refill } from "/console/lib/dom.js";
import { compact } from "/console/lib/json.js";
import { latestOnly } from "/console/lib/polling.js";
import { button } from "/console/ui/forms.js";
import { errorSlot, muted } from "/console/ui/parts.js";

/**
 * Shows pages in `element`. `read(token)` gives a page, and `view(page)` its nodes.
 *
 * `name` is its parameter in the address. `hasGaps` says that a page may be empty though nothing was removed.
 */
export function createPager({ params, remember }, element, { read, view, name = "after", hasGaps = false }) {
  const errors = errorSlot();
  let tokens = params.getAll(name);
  let shown = { tokens };
  const load = latestOnly(() => pageAt(tokens), show);

  /** Falls back to the first page if the token is refused, and to the page before if this one has been emptied. */
  async function pageAt(trail) {
    let page;
    try {
      page = await read(trail.at(-1) ?? null);
    } catch (error) {
      if (error.status === 400 && trail.length) return pageAt([]);
      throw error;
    }
    const isEmptied = !hasGaps && trail.length && !page.data.length && !page._paginationToken;
    return isEmptied ? pageAt(trail.slice(0, -1)) : { page, trail };
  }

  function show({ page, trail }) {
    tokens = trail;
    remember({ [name]: trail });
    // Left alone while nothing changes, so that a selection stays, and a dialog can give the focus back to its button.
    const version = compact([page.data, Boolean(page._paginationToken), location.hash]);
    const isSame = version === shown.version;
    shown = { tokens, version, nextToken: page._paginationToken };
    if (!isSame) refill(element, view(page), controls());
  }

  function controls() {
    if (!shown.nextToken && !tokens.length) return null;
    const previous = () => turnTo(shown.tokens.slice(0, -1));
    const next = () => turnTo([...shown.tokens, shown.nextToken]);
    return h(
      "footer",
      { class: "pager row" },
      errors.element,
      muted(`Page ${tokens.length + 1}`),
      button("Previous", previous, "small", { disabled: !tokens.length }),
      button("Next", next, "small", { disabled: !shown.nextToken }),
    );
  }

  async function turnTo(trail) {
    tokens = trail;
    errors.show(null);
    try {
      await load();
    } catch (error) {
      tokens = shown.tokens;
      return errors.show(error);
    }
    element.scrollTo(0, 0);
    if (element.getBoundingClientRect().top < 0) element.scrollIntoView();
  }

  /** For another filter: drops what is shown, and loads the first page. */
  function restart() {
    tokens = [];
    shown = { tokens };
    errors.show(null);
    remember({ [name]: tokens });
    return load().catch((error) => {
      if (!shown.version) refill(element);
      throw error;
    });
  }

  return { load, restart, isFirst: () => !shown.tokens.length };
}
