import { plural } from "../format";
import { rbs, useStatus } from "../rbs";
import { go, link } from "../routes";
import { DialogButton } from "../ui/FormDialog";

/** Signing out wipes what the client has stored, so it asks first if messages are waiting. */
export function SignOutButton() {
  const unsent = useStatus().pending.filter((write) => write.payload.data?.text !== undefined);

  function signOut() {
    go(link());
    return rbs.auth.signOut();
  }

  if (unsent.length === 0) {
    return (
      <button type="button" className="button" onClick={signOut}>
        Sign out
      </button>
    );
  }
  return (
    <DialogButton label="Sign out" title="Sign out now?" verb="Sign out" isDangerous onSubmit={signOut}>
      <p>You would lose {plural(unsent.length, "message")} that could not be sent yet.</p>
    </DialogButton>
  );
}
