/** What a put does to a document's data. It follows the server, so that a write can show before it is answered. */
import type { AnyData, AnyValue } from "../schema.js";

export interface Patch {
  data?: AnyData;
  increment?: Record<string, number>;
  update?: Record<string, AnyData>;
  replace?: boolean;
}

/**
 * The data after a put. It changes neither argument, and throws where the server would find a conflict.
 * With `isCounted`, the stored data may hold the put's increments already, so they are left out.
 */
export function patched(stored: AnyData | undefined, patch: Patch, isCounted = false): AnyData {
  let data = withoutNulls({ ...(patch.replace ? {} : stored), ...patch.data });
  for (const [key, amount] of Object.entries(patch.increment ?? {})) {
    if (key.includes(".") && isObject(member(data, key.split(".")[0] as string))) throw new TypeError();
    if (!isCounted) data = updated(data, [key], { INCREMENT: amount });
  }
  for (const [field, operation] of Object.entries(patch.update ?? {})) {
    if (!(isCounted && "INCREMENT" in operation)) data = updated(data, field.split("."), operation);
  }
  return withoutNulls(data);
}

/** The value of an object's own key. Anything else has no keys, as a dotted field does not go into a list. */
export function member(value: unknown, key: string): AnyValue {
  return isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

function isObject(value: unknown): value is AnyData {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function withoutNulls(data: AnyData): AnyData {
  return Object.fromEntries(Object.entries(data).filter(([, value]) => value !== null));
}

/** A copy of the value in which the operation has changed what the names lead to. Undefined means missing. */
function updated(value: AnyValue, [name, ...rest]: string[], operation: AnyData): AnyValue {
  if (value === undefined && (operation.UNSET || operation.REMOVE)) return undefined;
  if (name === undefined) return operated(value, operation);
  if (value !== undefined && !isObject(value)) throw new TypeError();
  const copy = { ...value, [name]: updated(member(value, name), rest, operation) };
  if (copy[name] === undefined) delete copy[name];
  return copy;
}

function operated(value: AnyValue, { SET, INCREMENT, UNION, REMOVE }: AnyData): AnyValue {
  if (INCREMENT !== undefined) return addDecimals(value === undefined ? 0 : value, INCREMENT);
  if (!UNION && !REMOVE) return SET;
  const items: unknown[] = value === undefined ? [] : value;
  if (REMOVE) {
    const unwanted = new Set(REMOVE.map(identity));
    return items.filter((item) => !unwanted.has(identity(item)));
  }
  const present = new Set(items.map(identity));
  return [...items, ...UNION.filter((item: unknown) => !present.has(identity(item)) && present.add(identity(item)))];
}

/** Text that is equal for equal values, whatever the order of their keys. */
function identity(value: unknown): string {
  return JSON.stringify(value, (_, each) =>
    isObject(each) ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => (a < b ? -1 : 1))) : each,
  );
}

/** Adds numbers as the decimals that JSON shows, so that 0.1 and 0.2 make 0.3. */
function addDecimals(left: number, right: number): number {
  const terms = [left, right].map((number) => {
    const [, whole, fraction = "", exponent] = /(-?\d)\.?(\d*)e(.+)/.exec(number.toExponential()) as string[];
    return { digits: BigInt(whole + fraction), exponent: Number(exponent) - fraction.length };
  });
  const least = Math.min(...terms.map((term) => term.exponent));
  const sum = terms.reduce((total, term) => total + term.digits * 10n ** BigInt(term.exponent - least), 0n);
  return Number(`${sum}e${least}`);
}
