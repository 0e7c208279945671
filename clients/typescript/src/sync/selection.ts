/** Which documents a query finds, and in what order. It follows the server, for documents that did not come from it. */

import type { Doc } from "../documents.js";
import type { Order, OrderBy, Where } from "../fields.js";
import type { AnyData, AnyValue } from "../schema.js";
import { member } from "./patch.js";
import { fits, normalized, parentOf } from "./paths.js";

const BY_CREATION: Order<AnyData> = { field: "createdAt" };

export interface SelectionOptions {
  where?: Where<AnyData>;
  orderBy?: OrderBy<AnyData>;
}

/** One document, or the documents of a collection that meet some conditions. */
export class Selection {
  readonly path: string;
  readonly isDocument: boolean;
  readonly where: AnyData;
  readonly orderBy: Order<AnyData>[];

  constructor(path: string, options: SelectionOptions = {}) {
    this.path = normalized(path);
    this.isDocument = this.path.split("/").length % 2 === 1;
    this.where = options.where ?? {};
    this.orderBy = [options.orderBy ?? []].flat();
    if (!this.orderBy.length) this.orderBy.push(BY_CREATION);
  }

  /** Whether a document at this path could be among them. */
  covers(path: string): boolean {
    return fits(this.isDocument ? path : parentOf(path), this.path);
  }

  matches(document: Doc): boolean {
    return this.covers(document.path) && meets(document, this.where);
  }

  /** Negative if the first comes first, and 0 if both have the same values and time of creation. */
  compare(first: Doc, second: Doc): number {
    for (const { field, descending } of [...this.orderBy, BY_CREATION]) {
      const a = fieldOf(first, field);
      const b = fieldOf(second, field);
      // What is neither a number nor text comes last in both directions.
      const last = Number(!isOrdered(a)) - Number(!isOrdered(b));
      if (last) return last;
      const order = isOrdered(a) ? compareValues(a, b) || (isTime(field) ? compareWrites(first, second) : 0) : 0;
      if (order) return descending ? -order : order;
    }
    return 0;
  }
}

function isTime(field: string): boolean {
  return field === "createdAt" || field === "updatedAt";
}

function isOrdered(value: unknown): boolean {
  return typeof value === "number" || typeof value === "string";
}

function fieldOf(document: Doc, field: string): AnyValue {
  // The server has yet to give these times, and they will be its latest, whatever this device's clock says.
  if (field === "createdAt") return document.updateToken ? document.createdAt : `~${document.createdAt}`;
  if (field === "updatedAt") return document.pending ? `~${document.updatedAt}` : document.updatedAt;
  return field === "_documentKey" ? document._documentKey : field.split(".").reduce(member, document.data);
}

/** Orders two documents of one millisecond. A token tells the order of creation only until the next write. */
function compareWrites(first: Doc, second: Doc): number {
  if (first.path === second.path) return 0;
  const byToken = first.updatedAt === second.updatedAt ? compareValues(first.updateToken, second.updateToken) : 0;
  return byToken || compareValues(first.path, second.path);
}

/** Numbers, then text by code point. JavaScript's own order is by UTF-16 unit, which puts an emoji before U+FFFD. */
function compareValues(a: AnyValue, b: AnyValue): number {
  if (typeof a !== typeof b) return typeof a === "number" ? -1 : 1;
  if (typeof a === "number") return a - b;
  let place = 0;
  while (place < a.length && a[place] === b[place]) place++;
  return (a.codePointAt(place) ?? -1) - (b.codePointAt(place) ?? -1);
}

function meets(document: Doc, where: AnyData): boolean {
  return Object.entries(where ?? {}).every(([field, condition]) => {
    if (Array.isArray(condition)) return condition[field === "OR" ? "some" : "every"]((side) => meets(document, side));
    const value = isTime(field) ? moment(document[field as "createdAt"]) : fieldOf(document, field);
    return Object.entries(condition ?? {}).every(([operator, operand]) => {
      const operands = [operand].flat();
      return holds(value, operator, isTime(field) && operator !== "EX" ? operands.map(moment) : operands);
    });
  });
}

/** A time in milliseconds. One with finer digits lies between two documents' times, and equals neither. */
function moment(time: AnyValue): number {
  return Date.parse(time) + (/\.\d{3}0*[1-9]/.test(time) ? 0.5 : 0);
}

function holds(value: AnyValue, operator: string, operands: AnyValue[]): boolean {
  const [operand] = operands;
  const order = isOrdered(value) && typeof value === typeof operand ? compareValues(value, operand) : NaN;
  switch (operator) {
    case "EQ":
    case "IN":
      return operands.includes(value);
    case "NE":
    case "NIN":
      return !operands.includes(value);
    case "GT":
      return order > 0;
    case "GTE":
      return order >= 0;
    case "LT":
      return order < 0;
    case "LTE":
      return order <= 0;
    case "EX":
      return (value !== undefined) === operand;
    case "CONTAINS":
      return Array.isArray(value) && value.includes(operand);
    default:
      return typeof value === "string" && value.startsWith(operand);
  }
}
