import type { Doc } from "@rbs-core/client";
import { useMe } from "../me";
import { amAdmin, nameOf, useOrg } from "../org/org";
import { rbs } from "../rbs";
import type { Invitation } from "../rbs-types";
import { go, link } from "../routes";
import { NameField } from "../ui/Form";
import { DialogButton } from "../ui/FormDialog";
import { lowerRole } from "./invitations";
import { OwnerButtons } from "./OwnerButtons";

/** What a person can do about their own place in the organisation. */
export function MembershipSection({ invitations }: { invitations: readonly Doc<Invitation>[] }) {
  const me = useMe();
  const org = useOrg();
  const path = `/orgs/${org.id}/members/${me.id}` as const;

  function rename(name: string) {
    rbs.put(path, { name });
  }

  function leave() {
    go(link());
    lowerRole(org.id, org.myMembership, "removed", invitations);
  }

  return (
    <section className="stack">
      <h2>You in {org.name}</h2>
      {org.heir === me.id && amAdmin(org) && (
        <p className="row notice">
          <span className="grow">{nameOf(org, org.owner)} offers to make you the owner.</span>
          <button
            type="button"
            className="button primary"
            onClick={() => rbs.put(`/orgs/${org.id}`, { owner: me.id, heir: null })}
          >
            Accept
          </button>
        </p>
      )}
      <div className="buttons">
        <DialogButton
          label="Change your name"
          title="Your name"
          verb="Save"
          onSubmit={(field) => rename(field("name"))}
        >
          <NameField label="Name" name="name" defaultValue={org.myMembership.data.name} />
        </DialogButton>
        {org.owner === me.id ? (
          <OwnerButtons />
        ) : (
          <DialogButton label="Leave" title={`Leave ${org.name}?`} verb="Leave" isDangerous onSubmit={leave}>
            <p>Your messages stay. To come back, you need a new invitation.</p>
          </DialogButton>
        )}
      </div>
    </section>
  );
}
