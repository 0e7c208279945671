import { nameOf, presentMembers, useOrg } from "../org/org";
import { deleteClosedOrg } from "../org/Unavailable";
import { rbs, useStatus } from "../rbs";
import { Field } from "../ui/Form";
import { DialogButton } from "../ui/FormDialog";

/** An owner cannot simply leave. They hand the organisation over, or delete it. */
export function OwnerButtons() {
  const org = useOrg();
  const { online } = useStatus();
  const path = `/orgs/${org.id}` as const;
  const admins = presentMembers(org).filter(
    ({ data, _documentKey }) => data.role === "admin" && _documentKey !== org.owner,
  );

  function offer(heir: string) {
    rbs.put(path, { heir });
  }

  async function destroy(typedName: string) {
    if (typedName !== org.name) throw new Error("That is not its name.");
    await rbs.put(path, { closed: true });
    await deleteClosedOrg(org.id);
  }

  return (
    <>
      {org.heir ? (
        <button type="button" className="button" onClick={() => rbs.put(path, { heir: null })}>
          Withdraw the offer to {nameOf(org, org.heir)}
        </button>
      ) : (
        <DialogButton
          label="Hand over"
          title={`Hand over ${org.name}`}
          verb="Offer"
          onSubmit={(field) => offer(field("heir"))}
        >
          <p>Only an admin can take over. They accept on this page, and you then become an admin.</p>
          <label className="field">
            New owner
            <select name="heir" required>
              {admins.map(({ _documentKey, data }) => (
                <option key={_documentKey} value={_documentKey}>
                  {data.name} ({data.email})
                </option>
              ))}
            </select>
          </label>
        </DialogButton>
      )}
      <DialogButton
        label="Delete organisation"
        disabled={!online}
        title={`Delete ${org.name}?`}
        verb="Delete for good"
        isDangerous
        onSubmit={(field) => destroy(field("name"))}
      >
        <p>Every channel, message and file goes, for everyone. This cannot be undone.</p>
        <Field label="Type its name to confirm" name="name" />
      </DialogButton>
    </>
  );
}
