// The compiler checks this use of rbs-types.ts, which `rbs-core types manifests` prints and a Python test keeps current.
import type { Client, DocumentData } from "../../src/index.js";
import type { Note, Project } from "./rbs-types.js";

declare const rbs: Client<Project>;
declare const id: string;

export async function paths() {
  (await rbs.get(`/users/${id}/notes/pinned`))?.data satisfies (Note & { pinnedAt: string }) | undefined;
  rbs.get(`/users/${id}`);
  rbs.get(`/users/${id}/settings/theme`);
  rbs.get(`/avatars/${id}`);
  rbs.get("/config/main");
  (await rbs.get("/loose/a"))?.data.anything;
  rbs.query("/orgs/{org}/tickets");
  rbs.query(`/scratch/${id}/anything`);
  // @ts-expect-error
  rbs.query(`/users/${id}/nots`);
  // @ts-expect-error
  rbs.query("/shaps");
}

export function notes(): Note[] {
  return [
    { title: "a", state: 'do"ne\u2028', region: "us", due: null, at: [1, 2], 'odd "key"\n': 1 },
    { title: "a", likes: { [id]: true }, sizes: { unit: "cm", width: 1 }, free: { any: [] } },
    { title: "a", tree: { label: "a", children: [{ label: "b" }] }, parent: { title: "b" } },
    // @ts-expect-error
    {},
    // @ts-expect-error
    { title: "a", titel: "a" },
    // @ts-expect-error
    { title: "a", state: "closed" },
    // @ts-expect-error
    { title: "a", at: [1] },
    // @ts-expect-error
    { title: "a", at: [1, 2, 3] },
    // @ts-expect-error
    { title: "a", likes: { ada: 1 } },
    // @ts-expect-error
    { title: "a", tree: { label: "a", children: [{ label: 1 }] } },
    // @ts-expect-error
    { title: "a", never: 1 },
  ];
}

export function shapes(): DocumentData<Project, "/shapes/a">[] {
  return [
    { kind: "circle", radius: 1 },
    // @ts-expect-error
    { kind: "circle", side: 1 },
  ];
}

export function people(): DocumentData<Project, "/people/a">[] {
  return [
    { name: "Ada", email: "a", path: ["a", 1, 2] },
    { name: "Ada", phone: "1", country: "TR" },
    // @ts-expect-error
    { name: "Ada" },
    // @ts-expect-error
    { email: "a" },
    // @ts-expect-error
    { name: "Ada", email: "a", emial: "a" },
  ];
}

export function queries() {
  rbs.query(`/users/${id}/notes`, { where: { "parent.tree.label": { EQ: "a" }, [`likes.${id}`]: { EQ: true } } });
  rbs.query("/people", { where: { name: { STARTS_WITH: "A" }, email: { EQ: "a" } }, orderBy: { field: "phone" } });
  // @ts-expect-error
  rbs.query("/people", { where: { name: { EQ: 1 } } });
}

export async function actions() {
  (await rbs.call("acme.cart.request.ADD", { sku: "a", cartId: "b" })).total satisfies number;
  (await rbs.call("rbs.core.request.PROJECT_DETAIL")).alias satisfies string;
  rbs.call("acme.cart.request.ABANDON", { cartId: "b" });
  rbs.call("acme.order.event.PAID", { anything: 1 });
  rbs.call("acme.log.event.SEEN", { anything: 1 });
  // @ts-expect-error
  rbs.call("acme.cart.request.ADD", {});
  // @ts-expect-error
  rbs.call("acme.cart.request.ABANDON", { cartId: 1 });
  // @ts-expect-error
  rbs.call("acme.cart.request.DAD", { sku: "a" });
  // @ts-expect-error
  rbs.call("acme.cart.event.SWEEP");
  // @ts-expect-error
  rbs.call("acme.absent.request.CALL");
}
