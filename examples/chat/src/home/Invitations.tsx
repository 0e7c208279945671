import type { Doc } from "@rbs-core/client";
import { useEffect, useState } from "react";
import { useMe } from "../me";
import { rbs, useStatus } from "../rbs";
import type { Invitation } from "../rbs-types";
import { channelLink, go } from "../routes";
import { Avatar } from "../ui/Avatar";
import { NameField } from "../ui/Form";
import { DialogButton } from "../ui/FormDialog";
import { FIRST_CHANNEL } from "./CreateOrgButton";

const CHECK_EVERY_MILLISECONDS = 5000;

/** The invitations to this person's email, from any organisation. */
export function Invitations() {
  const invitations = useInvitations(useMe().email);
  return (
    <ul className="rows" aria-label="Invitations">
      {invitations.map((invitation) => (
        <InvitationRow key={invitation.path} invitation={invitation} />
      ))}
    </ul>
  );
}

/** A query and not a watch, since the rules look up a membership in each organisation that it covers. */
function useInvitations(email: string) {
  const [invitations, setInvitations] = useState<Doc<Invitation>[]>([]);
  const { online } = useStatus();

  useEffect(() => {
    if (!online) return;
    const where = { email: { EQ: email }, acceptedBy: { EX: false } };
    // A failure is left to the next check.
    const check = () => rbs.query("/orgs/{orgId}/invitations", { where }).toArray().then(setInvitations, console.warn);
    check();
    const timer = setInterval(check, CHECK_EVERY_MILLISECONDS);
    return () => clearInterval(timer);
  }, [email, online]);

  return online ? invitations : [];
}

function InvitationRow({ invitation }: { invitation: Doc<Invitation> }) {
  const me = useMe();
  const [isDeclined, setDeclined] = useState(false);
  const { orgName, sentAt } = invitation.data;
  const [, , orgId = ""] = invitation.path.split("/");
  const path = `/orgs/${orgId}/invitations/${me.email}` as const;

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

  function decline() {
    rbs.delete(path);
    setDeclined(true);
  }

  if (isDeclined) return null;
  return (
    <li className="row wrapping">
      <Avatar name={orgName} />
      <p className="grow">
        <strong>{orgName}</strong>
        <small>has invited you</small>
      </p>
      <div className="buttons">
        <button type="button" className="button" onClick={decline}>
          Decline
        </button>
        <DialogButton
          label="Join"
          className="button primary"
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
