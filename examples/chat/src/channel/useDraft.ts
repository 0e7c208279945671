import { useState } from "react";
import { rbs } from "../rbs";

const drafts = new Map<string, string>();
rbs.auth.onChange(() => drafts.clear());

/** A text that is still there after a visit to another channel. */
export function useDraft(key: string) {
  const [text, setText] = useState(drafts.get(key) ?? "");

  function setDraft(draft: string) {
    drafts.set(key, draft);
    setText(draft);
  }

  return [text, setDraft] as const;
}
