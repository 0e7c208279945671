// The compiler runs these checks: each `@ts-expect-error` fails the build if its line compiles.
import type { Increment, Key, NumberField, OrderBy, PutData, Selected, Update, Where } from "../src/fields.js";
import type * as Schema from "../src/schema.js";

type Tree = { label: string; left?: Tree; right?: Tree };
type Note = {
  title: string;
  status: "open" | "done";
  stars?: number;
  tags: string[];
  place?: { city: string; floor?: number };
  likes?: { [userId: string]: boolean };
  views?: { [day: string]: number };
  tree?: Tree;
};
type Project = {
  documents: {
    "/users/{userId}/notes/{id}": Note;
    "/users/{userId}/notes/pinned": { pinnedAt: string };
    "/config/main": { open: boolean };
    "/shapes/{id}": { kind: "circle"; radius: number } | { kind: "square"; side: number };
  };
  paths: "/users/{userId}" | "/scratch/{rest=**}";
  actions: { "acme.cart.request.ADD": { input: { sku: string }; output: { total: number } } } & {
    [action: `acme.log.${string}`]: { input: unknown; output: unknown };
  };
};

interface Calls<P extends Schema.ProjectTypes> {
  get<Path extends string>(
    path: Schema.DocumentPath<P, Path>,
  ): { data: Schema.DocumentData<P, Path>; path: Schema.StoredPath<Path> };
  put<Path extends string>(
    path: Schema.DocumentPath<P, Path>,
    data: PutData<Schema.DocumentData<P, Path>>,
    increment?: Increment<Schema.DocumentData<P, Path>>,
  ): void;
  update<Path extends string>(path: Schema.DocumentPath<P, Path>, update: Update<Schema.DocumentData<P, Path>>): void;
  query<Path extends string, Keys extends Key<Schema.CollectionData<P, Path>> = Key<Schema.CollectionData<P, Path>>>(
    path: Schema.CollectionPath<P, Path>,
    options?: {
      where?: Where<Schema.CollectionData<P, Path>>;
      orderBy?: OrderBy<Schema.CollectionData<P, Path>>;
      select?: Keys[];
      sum?: NumberField<Schema.CollectionData<P, Path>>[];
    },
  ): { data: Selected<Schema.CollectionData<P, Path>, Keys>; path: Schema.ChildPath<Path> };
  call<Action extends Schema.ActionName<P>>(
    action: Action,
    payload: Schema.ActionInput<P, Action>,
  ): Schema.ActionOutput<P, Action>;
}

declare const typed: Calls<Project>;
declare const untyped: Calls<Schema.AnyProject>;
declare const id: string;

export function paths() {
  typed.get("/users/ada/notes/1").data.title satisfies string;
  typed.get("users/ada/notes/1/").data.title satisfies string;
  typed.get(`/users/${id}/notes/${id}`).data.title satisfies string;
  typed.get(`/users/${id}/notes/${id}-${7}`).data.title satisfies string;
  typed.get(`/users/${id}/notes/pinned`).data satisfies Note & { pinnedAt: string };
  typed.get(`/config/${id}`).data.open satisfies boolean;
  typed.get(`/users/${id}`).data.anything;
  typed.get("/scratch/a/b/c").data.anything;
  typed.get(id).data.anything;
  typed.get(`${id}/notes/1`).data.anything;
  typed.query("/users/{userId}/notes").data.title satisfies string;
  typed.query("/scratch");
  // @ts-expect-error
  typed.get(`/users/${id}/notes/${id}`).data.pinnedAt;
  // @ts-expect-error
  typed.get(`/users/${id}/nots/${id}`);
  // @ts-expect-error
  typed.get("/config/other");
  // @ts-expect-error
  typed.get(`/users/${id}/notes`);
  // @ts-expect-error
  typed.get("/scratch/a/b");
  // @ts-expect-error
  typed.get(id ? "/config/main" : "/config/other");
  // @ts-expect-error
  typed.query(`/users/${id}`);
  // @ts-expect-error
  typed.query("/people");
  // @ts-expect-error
  typed.get(typed.query(`/users/${id}/notes`).path).data.titel;
  // @ts-expect-error
  typed.query(`${typed.get(`/users/${id}`).path}/nots`);
  "The project has no document at /user/ada" satisfies Schema.DocumentPath<Project, "/user/ada">;
}

export function queries() {
  const notes = `/users/${id}/notes` as const;
  typed.query(notes, {
    where: {
      status: { IN: ["open"] },
      "place.floor": { GT: 2 },
      tags: { CONTAINS: "a" },
      createdAt: { GTE: "2027-01-01" },
      "tree.left.right.left.right.label": { EQ: "deep" },
      OR: [{ title: { STARTS_WITH: "a" } }, { "likes.ada": { EQ: true } }],
    },
    orderBy: [{ field: "place.city", descending: true }, { field: "updatedAt" }],
    sum: ["stars", "place.floor"],
  });
  typed.query(notes, { where: { [`likes.${id}`]: { EQ: true } } });
  typed.query("/shapes", { where: { kind: { EQ: "circle" }, radius: { GT: 1 } } });
  typed.query(notes, { select: ["title"] }).data.title satisfies string;
  // @ts-expect-error
  typed.query(notes, { select: ["title"] }).data.status;
  // @ts-expect-error
  typed.query(notes, { select: ["titel"] });
  // @ts-expect-error
  typed.query(notes, { where: { titel: { EQ: "a" } } });
  // @ts-expect-error
  typed.query(notes, { where: { OR: [{ "place.town": { EQ: "a" } }] } });
  // @ts-expect-error
  typed.query(notes, { where: { status: { EQ: "closed" } } });
  // @ts-expect-error
  typed.query(notes, { where: { stars: { GT: "3" } } });
  // @ts-expect-error
  typed.query(notes, { where: { tags: { EQ: "a" } } });
  // @ts-expect-error
  typed.query(notes, { where: { title: { EQUALS: "a" } } });
  // @ts-expect-error
  typed.query(notes, { orderBy: { field: "titel" } });
  // @ts-expect-error
  typed.query(notes, { sum: ["title"] });
}

export function writes() {
  const note = `/users/${id}/notes/${id}` as const;
  typed.put(note, { title: "a", stars: null }, { stars: 1 });
  typed.update(note, {
    stars: { INCREMENT: 1 },
    tags: { UNION: ["a"] },
    "place.floor": { UNSET: true },
    status: { SET: "done" },
  });
  typed.update(note, { [`likes.${id}`]: { SET: true } });
  typed.update(note, { [`views.${id}`]: { INCREMENT: 1 }, title: { SET: "a" } });
  // @ts-expect-error
  typed.put(note, { titel: "a" });
  // @ts-expect-error
  typed.put(note, { title: null });
  // @ts-expect-error
  typed.put(note, {}, { title: 1 });
  // @ts-expect-error
  typed.update(note, { title: { INCREMENT: 1 } });
  // @ts-expect-error
  typed.update(note, { title: { UNSET: true } });
  // @ts-expect-error
  typed.update(note, { tags: { UNION: [1] } });
  // @ts-expect-error
  typed.update(note, { "place.town": { SET: "a" } });
}

export function actions() {
  typed.call("acme.cart.request.ADD", { sku: "a" }).total satisfies number;
  typed.call("acme.log.event.SEEN", { anything: 1 }).anything;
  // @ts-expect-error
  typed.call("acme.cart.request.ADD", { sku: 1 });
  // @ts-expect-error
  typed.call("acme.cart.request.DAD", { sku: "a" });
}

export function withoutAProject() {
  untyped.get("/any/path").data.anything;
  untyped.put(id, { a: 1, b: null }, { c: 2 });
  untyped.update(`/a/${id}`, { "a.b": { INCREMENT: 1 }, c: { UNION: [{}] }, [id]: { UNSET: true } });
  untyped.query("/any", {
    where: { "a.b": { GT: 1 }, c: { STARTS_WITH: "a", CONTAINS: 1 }, OR: [{ d: { IN: [null] } }] },
    orderBy: { field: "e" },
    select: ["f"],
    sum: ["g"],
  }).data.f;
  untyped.call("any.thing.request.AT_ALL", { a: 1 }).anything;
}
