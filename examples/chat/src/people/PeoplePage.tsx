import { plural } from "../format";
import { amAdmin, presentMembers, useOrg } from "../org/org";
import { Page } from "../org/Page";
import { useCollection } from "../rbs";
import { InviteSection } from "./InviteSection";
import { MemberRow } from "./MemberRow";
import { MembershipSection } from "./MembershipSection";

export function PeoplePage() {
  const org = useOrg();
  const members = presentMembers(org);
  const { documents: invitations } = useCollection(
    amAdmin(org) ? `/orgs/${org.id}/invitees/{email}/invitations` : null,
  );

  return (
    <Page title="People" subtitle={plural(members.length, "member")}>
      <div className="page-body">
        <ul className="rows" aria-label="Members">
          {members.map((member) => (
            <MemberRow key={member.path} member={member} invitations={invitations} />
          ))}
        </ul>
        {amAdmin(org) && <InviteSection invitations={invitations} />}
        <MembershipSection invitations={invitations} />
      </div>
    </Page>
  );
}
