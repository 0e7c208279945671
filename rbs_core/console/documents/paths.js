export const namesOf = (path) => path.split("/").filter(Boolean);
export const pathOf = (names) => `/${names.join("/")}`;
export const parentOf = (path) => pathOf(namesOf(path).slice(0, -1));
export const nameOf = (path) => namesOf(path).at(-1);
export const isCollection = (path) => namesOf(path).length % 2 === 1;

/** In a query's path, {x} stands for any document's name. */
export const isPlaceholder = (name) => /^\{.+\}$/.test(name);

/** The part of a path before its first {x}. */
export function fixedPartOf(path) {
  const names = namesOf(path);
  const depth = names.findIndex(isPlaceholder);
  return depth < 0 ? path : pathOf(names.slice(0, depth));
}
