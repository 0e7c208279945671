// Rewinds a path to a time. The dialog always shows a dry run for that time first.

import { ONCE_AND_SLOW } from "/console/lib/api.js";
import { fill, h } from "/console/lib/dom.js";
import { count, counted, localTime } from "/console/lib/format.js";
import { openDialog } from "/console/ui/dialog.js";
import { field, input } from "/console/ui/forms.js";
import { code, hint, properties, toast } from "/console/ui/parts.js";

const SUGGESTED_MILLISECONDS_AGO = 600_000;

/** With `chosenTime`, which is RFC 3339, the dry run starts at once. */
export function askToRewind({ api }, path, chosenTime) {
  const suggested = localTime(chosenTime ?? Math.floor((Date.now() - SUGGESTED_MILLISECONDS_AGO) / 1000) * 1000);
  const typed = input({ type: "datetime-local", step: "0.001", required: true, value: suggested, oninput: forgetPlan });
  // The field reads an edit back as it wrote it, but an hour comes twice when the clocks go back.
  const untouched = typed.value;
  const timeOf = () => (chosenTime && typed.value === untouched ? chosenTime : new Date(typed.value).toISOString());
  const plan = h("div", { class: "slot", role: "status" });
  let plannedTime = null;

  const dialog = openDialog({
    title: "Rewind",
    content: [
      h(
        "p",
        {},
        "Puts ",
        code(path),
        " and all beneath it back as it was, whatever a filter shows. A rewind can itself be rewound.",
      ),
      field("Time", typed, "In this browser's time zone."),
      plan,
    ],
    verb: "Preview",
    action: () => (plannedTime === timeOf() ? rewind() : preview()),
  });

  function forgetPlan() {
    plannedTime = null;
    fill(plan);
    dialog.setVerb("Preview");
  }

  async function preview() {
    const to = timeOf();
    const counts = await api.admin("REWIND", { path, to, dryRun: true }, { isPatient: true });
    if (typed.value && to === timeOf()) {
      fill(plan, planView(counts));
      if (counts.restored || counts.deleted) {
        plannedTime = to;
        dialog.setVerb("Rewind", "primary danger");
      }
    }
    return { staysOpen: true };
  }

  async function rewind() {
    const { restored, deleted, skipped } = await api.admin("REWIND", { path, to: plannedTime }, ONCE_AND_SLOW);
    toast(`Restored ${counted(restored, "document")}, deleted ${count(deleted)} and skipped ${count(skipped)}.`);
  }

  if (chosenTime) dialog.submit();
}

function planView({ restored, deleted, skipped }) {
  const headline =
    restored || deleted ? "Nothing has been changed yet." : "A rewind to that time would change nothing.";
  return h(
    "div",
    { class: "notice plain stack tight" },
    h("p", {}, headline),
    properties({ "To restore": count(restored), "To delete": count(deleted), "To skip": count(skipped) }),
    skipped > 0 && hint("Those skipped went with an account, a socket or a deadline, or have lost their file."),
  );
}
