import type { Doc } from "@rbs-core/client";
import { useMe } from "../me";
import { amAdmin, useOrg } from "../org/org";
import { rbs } from "../rbs";
import type { Invitation, Member } from "../rbs-types";
import { Avatar } from "../ui/Avatar";
import { DialogButton } from "../ui/FormDialog";

export function MemberRow({ member, invitations }: { member: Doc<Member>; invitations: readonly Doc<Invitation>[] }) {
  const me = useMe();
  const org = useOrg();
  const { name, email, role } = member.data;
  const userId = member._documentKey;
  const path = `/orgs/${org.id}/members/${userId}` as const;
  const isOnline = org.onlineIds.has(userId);
  const mayChangeRole = org.owner === me.id && userId !== me.id;
  const mayRemove = mayChangeRole || (amAdmin(org) && role === "member");

  // Any open invitation to them, or from them, would be a way back in.
  function remove() {
    const revoked = invitations.filter(({ data }) => data.email === email || data.invitedBy === userId);
    rbs.put(path, { role: "removed" });
    for (const invitation of revoked) rbs.delete(invitation.path);
  }

  return (
    <li className="row wrapping">
      <Avatar name={name} isOnline={isOnline} />
      <p className="grow">
        <strong>{name}</strong> {userId === me.id && <span className="muted">(you)</span>}
        {isOnline && <span className="for-screen-readers">online</span>}
        <small>{email}</small>
      </p>
      <div className="buttons">
        {mayChangeRole ? (
          <select
            aria-label={`Role of ${name}`}
            value={role}
            onChange={(event) => rbs.put(path, { role: event.target.value === "admin" ? "admin" : "member" })}
          >
            <option value="member">Member</option>
            <option value="admin">Admin</option>
          </select>
        ) : (
          <span className="tag">{userId === org.owner ? "owner" : role}</span>
        )}
        {mayRemove && (
          <DialogButton label="Remove" title={`Remove ${name}?`} verb="Remove" isDangerous onSubmit={remove}>
            <p>They lose access to {org.name} at once. Their messages stay.</p>
          </DialogButton>
        )}
      </div>
    </li>
  );
}
