// Written by `rbs-core types`. Change the project's configuration and run it again, rather than edit this.

/** The documents and actions of typed, for `createClient<Project>`. */
export type Project = {
  documents: {
    "/users/{userId}/notes/{id}": Note;
    "/users/{userId}/notes/pinned": PinnedDocument;
    "/loose/{id}": LooseDocument;
    "/shapes/{id}": ShapesDocument;
    "/people/{id}": PeopleDocument;
  };
  paths:
    | "/avatars/{id}"
    | "/config/main"
    | "/orgs/{org}/tickets/{id}"
    | "/scratch/{rest=**}"
    | "/users/{userId}"
    | "/users/{userId}/settings/{id}";
  actions: {
    /** Adds an item. */
    "acme.cart.request.ADD": { input: AddInput & AInput; output: AddOutput };
    "acme.order.event.PAID": { input: unknown; output: unknown };
  } & {
    [action: `acme.cart.request.A${string}`]: { input: AInput; output: unknown };
  } & {
    [action: `acme.log.${string}`]: { input: unknown; output: unknown };
  };
};

/**
 * Ends a comment *\/ export const injected = 1; /*
 * \@ts-nocheck
 */
export type Note = {
  /** What `${it}` is about. */
  title: string;
  state?: "open" | "do\"ne\u2028" | 3 | null;
  region?: string;
  /** @deprecated */
  due?: string | null;
  at?: [number, number];
  likes?: {
    [key: string]: boolean;
  };
  sizes?: {
    unit?: string;
    [key: string]: number | string | undefined;
  };
  free?: {
    [key: string]: unknown;
  };
  tree?: Tree;
  parent?: Note;
  "odd \"key\"\n"?: number;
  never?: never;
};

export type Tree = {
  label: string;
  children?: Tree[];
};

export type PinnedDocument = {
  pinnedAt: string;
  by?: string;
};

export type LooseDocument = unknown;

export type ShapesDocument = {
  kind: "circle";
  radius: number;
} | {
  kind: "square";
  side: number;
};

export type PeopleDocument = {
  email?: string;
  phone?: string;
  path?: [string?, ...number[]];
  country?: unknown;
} & Tree2 & {
  name: {} | null;
} & ({
  email: {} | null;
} | {
  phone: {} | null;
});

export type Tree2 = {
  name?: string;
};

export type AddInput = {
  sku: string;
};

export type AddOutput = {
  total: number;
};

export type AInput = {
  cartId?: string;
};
