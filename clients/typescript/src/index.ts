export type { Abortable } from "./abort.js";
export { type Client, createClient } from "./client.js";
export { type ErrorCode, RbsError } from "./errors.js";
export type { ClientOptions, LoginStorage } from "./options.js";
export type { User } from "./session.js";
export type { CallOptions, Result } from "./transport.js";
