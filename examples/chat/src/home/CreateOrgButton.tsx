import { useMe } from "../me";
import { rbs, useStatus } from "../rbs";
import { channelLink, go } from "../routes";
import { NameField } from "../ui/Form";
import { DialogButton } from "../ui/FormDialog";

export const FIRST_CHANNEL = "general";

export function CreateOrgButton() {
  const me = useMe();
  const { online } = useStatus();

  async function create(orgName: string, name: string) {
    const orgId = crypto.randomUUID();
    // The rules for each write see those before it.
    await rbs.batch([
      { put: { path: `/orgs/${orgId}`, data: { name: orgName, owner: me.id } } },
      {
        put: { path: `/orgs/${orgId}/members/${me.id}`, data: { name, email: me.email, role: "admin", invitedAt: "" } },
      },
      { put: { path: `/orgs/${orgId}/channels/${FIRST_CHANNEL}`, data: { topic: "For the whole team" } } },
      { put: { path: `/users/${me.id}/orgs/${orgId}`, data: {} } },
    ]);
    go(channelLink(orgId, FIRST_CHANNEL));
  }

  return (
    <DialogButton
      label="New organisation"
      className="button primary"
      disabled={!online}
      title="New organisation"
      verb="Create"
      onSubmit={(field) => create(field("orgName"), field("name"))}
    >
      <NameField label="Organisation's name" name="orgName" />
      <NameField label="Your name" name="name" autoComplete="name" />
    </DialogButton>
  );
}
