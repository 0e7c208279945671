import { useEffect, useState } from "react";
import { explain, shownInForms } from "./errors";
import { rbs } from "./rbs";
import { IconButton } from "./ui/Icon";

const MAY_BE_SAVED = ["ANSWER_LOST", "WRITE_EXPIRED"];

/** A write shows at once, and the server may refuse it much later. This says why it vanished, and keeps its text. */
export function RefusedWrites() {
  const [refusals, setRefusals] = useState<{ id: string; verdict: string; reason: string; text: unknown }[]>([]);

  useEffect(
    () =>
      rbs.onWriteError((error, write) => {
        // Appearing online is nothing that the person asked for.
        if (write.payload.whileConnected) return;
        const verdict = MAY_BE_SAVED.includes(error.code) ? "Perhaps not saved." : "Not saved.";
        const refusal = { id: crypto.randomUUID(), verdict, reason: explain(error), text: write.payload.data?.text };
        // A form that awaits the write hears of it a moment later.
        setTimeout(() => shownInForms.has(error) || setRefusals((earlier) => [...earlier, refusal]));
      }),
    [],
  );

  return (
    <div className="toasts">
      {refusals.map(({ id, verdict, reason, text }) => (
        <div key={id} className="toast" role="alert">
          <div>
            <strong>{verdict}</strong> {reason}
            {typeof text === "string" && <blockquote className="text">{text}</blockquote>}
          </div>
          <IconButton
            icon="close"
            label="Dismiss"
            onClick={() => setRefusals(refusals.filter((each) => each.id !== id))}
          />
        </div>
      ))}
    </div>
  );
}
