// Compares and merges versions of a JSON object, field by field. A list counts as one value.

import { compact, isObject } from "/console/lib/json.js";

/** Gives {field, before, after} for each dotted field that differs. A missing value is undefined. */
export function differences(before, after, names = []) {
  if (isObject(before) && isObject(after)) {
    return keysOf(before, after).flatMap((key) => differences(own(before, key), own(after, key), [...names, key]));
  }
  return compact(before) === compact(after) ? [] : [{ field: names.join("."), before, after }];
}

/** Joins two edits of `base`. Where both changed a field, `merged` has mine, and `collisions` lists the field. */
export function merge(base, mine, theirs) {
  const collisions = [];

  function join(before, mine, theirs, names) {
    if (isSame(before, mine)) return theirs;
    if (isSame(before, theirs) || isSame(mine, theirs)) return mine;
    if (!isObject(mine) || !isObject(theirs)) {
      collisions.push({ field: names.join("."), before, mine, theirs });
      return mine;
    }
    const joinKey = (key) => [key, join(own(before, key), own(mine, key), own(theirs, key), [...names, key])];
    const entries = keysOf(mine, theirs).map(joinKey);
    return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  }

  return { merged: join(base, mine, theirs, []), collisions };
}

const isSame = (one, other) => differences(one, other).length === 0;
const keysOf = (one, other) => [...new Set([...Object.keys(one), ...Object.keys(other)])];
const own = (value, key) => (isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined);
