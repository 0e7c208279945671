// JSON in which every number stays as it was written. JavaScript would round 9007199254740993, and make 1.0 into 1.

export const keepsNumbersExact = "rawJSON" in JSON;

/** A number that would not be written back the same becomes raw JSON, which JSON.stringify writes as it is. */
export function parse(text) {
  return JSON.parse(text, (_key, value, { source }) =>
    typeof value === "number" && String(value) !== source ? JSON.rawJSON(source) : value,
  );
}

export const compact = (value) => JSON.stringify(value);
export const pretty = (value) => JSON.stringify(value, null, 2);
export const toNumber = (value) => Number(compact(value));

export function isObject(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !JSON.isRawJSON(value);
}

/** What a person typed into the field called `name`. Nothing is an empty object. */
export function parseTyped(text, name) {
  try {
    return parse(text.trim() ? text : "{}");
  } catch (error) {
    throw new Error(`${name} is not valid JSON: ${error.message}`);
  }
}

export function parseTypedObject(text, name) {
  const value = parseTyped(text, name);
  if (!isObject(value)) throw new Error(`${name} must be a JSON object.`);
  return value;
}
