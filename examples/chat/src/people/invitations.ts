import type { Doc } from "@rbs-core/client";
import { rbs } from "../rbs";
import type { Invitation, Member } from "../rbs-types";

/** An email has at most one invitation to an organisation. */
export function invitationPath(orgId: string, email: string) {
  return `/orgs/${orgId}/invitees/${email}/invitations/open` as const;
}

/** Makes someone a plain member, or removes them. Any invitation to them or from them would be a way back in. */
export function lowerRole(
  orgId: string,
  member: Doc<Member>,
  role: "member" | "removed",
  invitations: readonly Doc<Invitation>[],
) {
  const userId = member._documentKey;
  const revoked = invitations.filter(({ data }) => data.email === member.data.email || data.invitedBy === userId);
  for (const { data } of revoked) rbs.delete(invitationPath(orgId, data.email));
  const path = `/orgs/${orgId}/members/${userId}` as const;
  if (member.data.role !== "admin") {
    rbs.put(path, { role });
    return;
  }
  // This also voids the invitations that this device has not seen.
  rbs.batch([
    { put: { path: `/orgs/${orgId}`, update: { inviters: { REMOVE: [userId] } } } },
    { put: { path, data: { role } } },
  ]);
}
