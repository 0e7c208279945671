import type { Doc } from "@rbs-core/client";
import { useMe } from "../me";
import { presentMembers, useOrg } from "../org/org";
import { rbs } from "../rbs";
import type { Invitation } from "../rbs-types";
import { Field } from "../ui/Form";
import { DialogButton } from "../ui/FormDialog";
import { IconButton } from "../ui/Icon";
import { invitationPath } from "./invitations";

const WEEK_IN_SECONDS = 7 * 24 * 3600;

export function InviteSection({ invitations }: { invitations: readonly Doc<Invitation>[] }) {
  const me = useMe();
  const org = useOrg();

  function invite(email: string) {
    if (presentMembers(org).some(({ data }) => data.email === email)) throw new Error("They are a member already.");
    if (invitations.some(({ data }) => data.email === email)) throw new Error("They are invited already.");
    rbs.update(`/orgs/${org.id}`, { inviters: { UNION: [me.id] } });
    rbs.put(
      invitationPath(org.id, email),
      { email, orgName: org.name, invitedBy: me.id, sentAt: new Date().toISOString() },
      { ttlInSeconds: WEEK_IN_SECONDS },
    );
  }

  return (
    <section className="stack">
      <div className="row">
        <h2 className="grow">Invitations</h2>
        <DialogButton
          label="Invite someone"
          className="button primary"
          title={`Invite someone to ${org.name}`}
          verb="Invite"
          onSubmit={(field) => invite(field("email").toLowerCase())}
        >
          <Field label="Email" name="email" type="email" pattern="[^\/\{\}]+" />
        </DialogButton>
      </div>
      <p className="muted">Whoever signs in with an invited email within a week can join.</p>
      <ul className="rows" aria-label="Invitations">
        {invitations.map(({ path, data }) => (
          <li key={path} className="row">
            <span className="grow">{data.email}</span>
            <a href={mailLink(data)}>Tell them</a>
            <IconButton
              icon="close"
              label={`Revoke the invitation of ${data.email}`}
              onClick={() => rbs.delete(path)}
            />
          </li>
        ))}
      </ul>
    </section>
  );
}

function mailLink({ email, orgName }: Invitation): string {
  const subject = encodeURIComponent(`Join ${orgName} on Huddle`);
  const body = encodeURIComponent(`Sign in with ${email} at ${location.origin}${location.pathname}`);
  return `mailto:${encodeURIComponent(email)}?subject=${subject}&body=${body}`;
}
