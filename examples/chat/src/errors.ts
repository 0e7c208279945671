import { RbsError } from "@rbs-core/client";

const EXPLANATIONS: Record<string, string> = {
  ACCESS_DENIED: "You are not allowed to do that.",
  CONFLICT: "That exists already, or someone has just changed it.",
  NETWORK: "The server cannot be reached. Check your connection.",
  NOT_FOUND: "That has been deleted.",
  RATE_LIMITED: "That was too many tries. Wait a little, and try again.",
  TOO_LARGE: "That is too large. A file may be up to 25 MB.",
  WRONG_CREDENTIALS: "That code is wrong, or has expired.",
};

/** The failures that a form is showing, which need no notice of their own. */
export const shownInForms = new WeakSet<object>();

/** A failure, in words for the person who met it. */
export function explain(error: unknown): string {
  const explanation = error instanceof RbsError ? EXPLANATIONS[error.code] : undefined;
  return explanation ?? (error instanceof Error ? error.message : String(error));
}
