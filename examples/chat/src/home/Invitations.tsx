import type { Doc } from "@rbs-core/client";
import { useMe } from "../me";
import { invitationPath } from "../people/invitations";
import { rbs, useCollection, useStatus } from "../rbs";
import type { Invitation } from "../rbs-types";
import { channelLink, go } from "../routes";
import { Avatar } from "../ui/Avatar";
import { NameField } from "../ui/Form";
import { DialogButton } from "../ui/FormDialog";
import { FIRST_CHANNEL } from "./CreateOrgButton";

/** The invitations to this person's email, from any organisation. */
export function Invitations() {
  const { email } = useMe();
  const { documents: invitations } = useCollection(`/orgs/{orgId}/invitees/${email}/invitations`, {
    where: { email: { EQ: email }, acceptedBy: { EX: false } },
  });
  return (
    <ul className="rows" aria-label="Invitations">
      {invitations.map((invitation) => (
        <InvitationRow key={invitation.path} invitation={invitation} />
      ))}
    </ul>
  );
}

function InvitationRow({ invitation }: { invitation: Doc<Invitation> }) {
  const me = useMe();
  const { online } = useStatus();
  const { orgName, sentAt } = invitation.data;
  const [, , orgId = ""] = invitation.path.split("/");
  const path = invitationPath(orgId, me.email);

  async function join(name: string) {
    const member = { name, email: me.email, role: "member", invitedAt: sentAt } as const;
    await rbs.batch([
      { put: { path, data: { acceptedBy: me.id } } },
      { put: { path: `/orgs/${orgId}/members/${me.id}`, data: member } },
      { put: { path: `/users/${me.id}/orgs/${orgId}`, data: {} } },
      { delete: { path } },
    ]);
    go(channelLink(orgId, FIRST_CHANNEL));
  }

  return (
    <li className="row wrapping">
      <Avatar name={orgName} />
      <p className="grow">
        <strong>{orgName}</strong>
        <small>has invited you</small>
      </p>
      <div className="buttons">
        <button type="button" className="button" onClick={() => rbs.delete(path)}>
          Decline
        </button>
        <DialogButton
          label="Join"
          className="button primary"
          disabled={!online}
          title={`Join ${orgName}`}
          verb="Join"
          onSubmit={(field) => join(field("name"))}
        >
          <NameField label="Your name" name="name" autoComplete="name" />
        </DialogButton>
      </div>
    </li>
  );
}
