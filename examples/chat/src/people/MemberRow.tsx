import type { Doc } from "@rbs-core/client";
import { useMe } from "../me";
import { amAdmin, useOrg } from "../org/org";
import { rbs } from "../rbs";
import type { Invitation, Member } from "../rbs-types";
import { Avatar } from "../ui/Avatar";
import { DialogButton } from "../ui/FormDialog";
import { lowerRole } from "./invitations";

export function MemberRow({ member, invitations }: { member: Doc<Member>; invitations: readonly Doc<Invitation>[] }) {
  const me = useMe();
  const org = useOrg();
  const { name, email, role } = member.data;
  const userId = member._documentKey;
  const path = `/orgs/${org.id}/members/${userId}` as const;
  const isOnline = org.onlineIds.has(userId);
  const mayChangeRole = org.owner === me.id && userId !== me.id;
  const mayRemove = mayChangeRole || (amAdmin(org) && role === "member");

  function changeRole(chosen: string) {
    if (chosen === "admin") rbs.put(path, { role: "admin" });
    else lowerRole(org.id, member, "member", invitations);
  }

  function remove() {
    lowerRole(org.id, member, "removed", invitations);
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
          <select aria-label={`Role of ${name}`} value={role} onChange={(event) => changeRole(event.target.value)}>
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
