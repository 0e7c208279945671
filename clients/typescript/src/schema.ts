/**
 * What the compiler knows of a project: which paths and actions it has, and their types.
 * `rbs-core types DIR` prints a project's `Project`. Nothing here exists at run time.
 */
import type { CoreActions } from "./core-actions.js";

/** The form of a project's type. */
export interface ProjectTypes {
  /** The data that each schema describes, by its path, such as `/users/{userId}`. */
  documents: object;
  /** The other paths that the project names, as a union. Their documents may hold anything. */
  paths: string;
  /** The `input` and `output` of each service's actions, by name. */
  actions: object;
}

/** A value that no schema describes. */
// biome-ignore lint/suspicious/noExplicitAny: with `unknown`, an app without schemas would cast at every use.
export type AnyValue = any;

/** The data of a document that no schema describes. */
export type AnyData = { [field: string]: AnyValue };

/** The project of a client that was given none. Every path, field and action compiles. */
export interface AnyProject {
  documents: Record<never, never>;
  paths: string;
  actions: { [action: string]: { input: unknown; output: unknown } };
}

/** The type of a parameter that takes a document's path. A wrong path fails with a sentence that says why. */
export type DocumentPath<P extends ProjectTypes, Path extends string> =
  IsUnchecked<P, Path> extends true
    ? Path
    : IsDocument<Names<Path>> extends true
      ? false extends Exists<P, Names<Path>>
        ? `The project has no document at ${Path}`
        : Path
      : `Expected a document, but this is a collection: ${Path}`;

/** The type of a parameter that takes a collection's path. In a query, `{x}` may stand for a document's name. */
export type CollectionPath<P extends ProjectTypes, Path extends string> =
  IsUnchecked<P, Path> extends true
    ? Path
    : IsDocument<Names<Path>> extends false
      ? false extends Exists<P, [...Names<Path>, string]>
        ? `The project has no collection at ${Path}`
        : Path
      : `Expected a collection, but this is a document: ${Path}`;

/** The data of the document at a path. */
export type DocumentData<P extends ProjectTypes, Path extends string> =
  IsUnchecked<P, Path> extends true ? AnyData : DataAt<P, Names<Path>>;

/** The data of each document in the collection at a path. */
export type CollectionData<P extends ProjectTypes, Path extends string> =
  IsUnchecked<P, Path> extends true ? AnyData : DataAt<P, [...Names<Path>, string]>;

/** The `path` that the server gives for the document at a path, typed so that passing it on is checked too. */
export type StoredPath<Path extends string> = HasUnknownStart<Path> extends true ? string : Joined<Names<Path>>;

/** The `path` of each document in the collection at a path. */
export type ChildPath<Path extends string> =
  HasUnknownStart<Path> extends true ? string : Joined<[...Names<Path>, string]>;

/** The name of any action, of core or of the project's services. */
export type ActionName<P extends ProjectTypes> = (keyof P["actions"] | keyof CoreActions) & string;

/** An action's payload. */
export type ActionInput<P extends ProjectTypes, Action> = ActionPart<ActionsFor<P, Action>, Action, "input">;

/** An action's response. */
export type ActionOutput<P extends ProjectTypes, Action> = ActionPart<ActionsFor<P, Action>, Action, "output">;

type ActionsFor<P extends ProjectTypes, Action> = Action extends keyof CoreActions ? CoreActions : P["actions"];

type ActionPart<Actions, Action, Part> = Action extends keyof Actions
  ? Part extends keyof Actions[Action]
    ? unknown extends Actions[Action][Part]
      ? AnyValue
      : Actions[Action][Part]
    : never
  : never;

type IsUnchecked<P extends ProjectTypes, Path extends string> = string extends P["paths"]
  ? true
  : HasUnknownStart<Path>;

// A variable at the start may hold any number of names. Anywhere else it is taken to hold one.
type HasUnknownStart<Path extends string> = string extends Split<Path>[0] ? true : false;

type Names<Path extends string> = Split<Path extends `/${infer Rest}` ? Rest : Path>;

type Split<Path extends string> = Path extends `${infer Name}/${infer Rest}`
  ? Rest extends ""
    ? [Opened<Name>]
    : [Opened<Name>, ...Split<Rest>]
  : [Opened<Path>];

type Opened<Name extends string> = Name extends `{${string}=**}`
  ? AnyNames
  : Name extends `{${string}}`
    ? string
    : Name;

type AnyNames = "{**}";

type Joined<Path> = Path extends [infer Name extends string, ...infer Rest] ? `/${Name}${Joined<Rest>}` : "";

type IsDocument<Path> = Path extends [string, string, ...infer Rest]
  ? IsDocument<Rest>
  : Path extends []
    ? true
    : false;

// "maybe" is for a variable where the pattern has a fixed name, such as `/config/${name}` for `/config/main`.
type Match<Pattern, Path, SoFar = "yes"> = Pattern extends [AnyNames]
  ? SoFar
  : [Pattern, Path] extends [[infer Wanted, ...infer PatternRest], [infer Name, ...infer PathRest]]
    ? [Name] extends [Wanted]
      ? Match<PatternRest, PathRest, SoFar>
      : Wanted extends Name
        ? Match<PatternRest, PathRest, "maybe">
        : "no"
    : [Pattern, Path] extends [[], []]
      ? SoFar
      : "no";

type Matching<Patterns, Path, Answer> = Patterns extends string
  ? Match<Names<Patterns>, Path> extends Answer
    ? Patterns
    : never
  : never;

type Exists<P extends ProjectTypes, Path> = Path extends unknown
  ? [Matching<keyof P["documents"] | P["paths"], Path, "yes" | "maybe">] extends [never]
    ? false
    : true
  : never;

type DataAt<P extends ProjectTypes, Path> = Path extends unknown
  ? [Matching<keyof P["documents"], Path, "yes">] extends [never]
    ? [Matching<keyof P["documents"], Path, "maybe">] extends [never]
      ? AnyData
      : OneOf<P["documents"], Matching<keyof P["documents"], Path, "maybe">>
    : AllOf<P["documents"], Matching<keyof P["documents"], Path, "yes">>
  : never;

type OneOf<Schemas, Patterns> = Schemas[Patterns & keyof Schemas];

// The parameter of a union of functions is inferred as the intersection of their parameters.
type AllOf<Schemas, Patterns> = (Patterns extends keyof Schemas ? (data: Schemas[Patterns]) => void : never) extends (
  data: infer Data,
) => void
  ? unknown extends Data
    ? AnyData
    : Data
  : never;
