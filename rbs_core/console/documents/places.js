// Links within the browser. One that leads beneath a collection carries that collection's query and page in `from`,
// so that the way back up finds them again.

import { isCollection, isPlaceholder, namesOf } from "/console/documents/paths.js";
import { currentRoute } from "/console/lib/router.js";

export function documentLinks(href) {
  /** `extra` adds [name, value] pairs to the address. */
  function hrefTo(path, extra = []) {
    const from = placesAbove(path).map((place) => ["from", String(place)]);
    return href("documents", [["path", path], ...extra, ...from]);
  }

  /** As hrefTo, for a path above the open one: a collection gets the query and the page that it was left at. */
  function hrefUpTo(path) {
    const place = places().findLast((each) => depthOf(each) === namesOf(path).length && covers(each, path));
    if (!place) return hrefTo(path);
    const state = [...place].filter(([name]) => name !== "path");
    return hrefTo(place.get("path"), state);
  }

  return { hrefTo, hrefUpTo };
}

/** The parameters of the collections on the way here, this one's included, that hold more than a path. */
function places() {
  const { params } = currentRoute();
  const earlier = params.getAll("from").map((text) => new URLSearchParams(text));
  params.delete("from");
  const isWorthKeeping = (place) => place.size > 1 || namesOf(place.get("path")).some(isPlaceholder);
  return [...earlier, params].filter((place) => isCollection(place.get("path") ?? "") && isWorthKeeping(place));
}

const depthOf = (place) => namesOf(place.get("path")).length;
const placesAbove = (path) => places().filter((place) => depthOf(place) < namesOf(path).length && covers(place, path));

function covers(place, path) {
  const names = namesOf(path);
  return namesOf(place.get("path")).every((name, depth) => name === names[depth] || isPlaceholder(name));
}
