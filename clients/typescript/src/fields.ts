/** The types of queries and writes that name the fields of a document whose data is `T`. */
import type { AnyValue } from "./schema.js";

/** A top-level key, as `select` takes. */
export type Key<T> = string & (T extends unknown ? keyof T : never);

/** A dotted field of the data, such as `address.city`. Past four names, and in a map, any name will do. */
export type Field<T> = FieldsOf<T, []>;

/** A field that a query may name: one of the data's, or of those that every document has. */
export type QueryField<T> = Field<T> | "createdAt" | "updatedAt" | "_documentKey";

/** A dotted field that may hold a number, as `sum` takes. */
export type NumberField<T> = HoldingNumber<T, Field<T>>;

/** The type of the value at a dotted field. */
export type FieldValue<T, Name> = unknown extends T
  ? AnyValue
  : T extends readonly unknown[]
    ? never
    : T extends object
      ? Name extends `${infer First}.${infer Rest}`
        ? FieldValue<ValueAt<T, First>, Rest>
        : ValueAt<T, Name>
      : never;

/** A query's conditions, all of which must hold. */
export type Where<T> = string extends keyof T
  ? { [field: string]: Condition<AnyValue> | readonly Where<T>[] | undefined }
  : { [Name in Field<T>]?: Condition<NamedValue<T, Name>> } & {
      createdAt?: Condition<string>;
      updatedAt?: Condition<string>;
      _documentKey?: Condition<string>;
      OR?: readonly Where<T>[];
      AND?: readonly Where<T>[];
    };

/** What a query asks of one field, whose value is a `Value`. */
export interface Condition<Value> {
  EQ?: Scalar<Value>;
  NE?: Scalar<Value>;
  GT?: Bound<Value>;
  GTE?: Bound<Value>;
  LT?: Bound<Value>;
  LTE?: Bound<Value>;
  IN?: readonly Scalar<Value>[];
  NIN?: readonly Scalar<Value>[];
  /** Whether the field exists. */
  EX?: boolean;
  /** The field is a list that has this item. */
  CONTAINS?: Scalar<Item<Value>>;
  STARTS_WITH?: Extract<Bound<Value>, string>;
}

/** One field to sort by. */
export interface Order<T> {
  field: QueryField<T>;
  descending?: boolean;
}

/** A query's order: one field, or up to four. */
export type OrderBy<T> = Order<T> | readonly Order<T>[];

/** What is left of the data when a query selects some keys. */
export type Selected<T, Keys> = [Key<T>] extends [Keys] ? T : T extends unknown ? Pick<T, Keys & keyof T> : never;

/** The data of a put, which merges: any key may be left out, and `null` removes an optional one. */
export type PutData<T> = { [Name in keyof T]?: undefined extends T[Name] ? T[Name] | null : T[Name] };

/** The amounts that a put adds to top-level numbers. */
export type Increment<T> = { [Name in HoldingNumber<T, Key<T>>]?: number };

/** Atomic changes, by dotted field. */
export type Update<T> = { [Name in Field<T>]?: Operation<NamedValue<T, Name>> };

/** One atomic change to a field whose value is a `Value`. */
export type Operation<Value> =
  | { SET: Exclude<Value, undefined> }
  | (undefined extends Value ? { UNSET: true } : never)
  | ([Extract<Bound<Value>, number>] extends [never] ? never : { INCREMENT: number })
  | ([Item<Value>] extends [never] ? never : { UNION: readonly Item<Value>[] } | { REMOVE: readonly Item<Value>[] });

type FieldsOf<T, Depth extends unknown[]> = unknown extends T
  ? string
  : T extends readonly unknown[]
    ? never
    : T extends object
      ? Depth["length"] extends 4
        ? string
        : { [Name in keyof T & string]: Name | `${Name}.${FieldsOf<T[Name], [...Depth, Name]>}` }[keyof T & string]
      : never;

// Any key of a map may be missing.
type ValueAt<T, Name> = Name extends keyof T ? T[Name] | (string extends keyof T ? undefined : never) : never;

// Beside a computed key, such as [`likes.${userId}`], TypeScript checks every value of the literal against every
// open-ended field. Such a field therefore takes any operand.
type NamedValue<T, Name extends string> = Record<never, never> extends Record<Name, 1> ? AnyValue : FieldValue<T, Name>;

type HoldingNumber<T, Name> = Name extends string
  ? [Extract<Bound<FieldValue<T, Name>>, number>] extends [never]
    ? never
    : Name
  : never;

type AnyScalar = string | number | boolean | null;

type Scalar<Value> = unknown extends Value ? AnyScalar : Extract<Value, AnyScalar>;

type Bound<Value> = unknown extends Value
  ? string | number
  : Value extends string
    ? string
    : Value extends number
      ? number
      : never;

type Item<Value> = unknown extends Value ? AnyValue : Value extends readonly (infer Each)[] ? Each : never;
