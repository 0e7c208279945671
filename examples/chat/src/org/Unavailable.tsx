import type { Doc } from "@rbs-core/client";
import { useMe } from "../me";
import { rbs, useStatus } from "../rbs";
import type { Org } from "../rbs-types";
import { go, link } from "../routes";
import { Card } from "../ui/Card";
import { Form } from "../ui/Form";

/** Stands in for an organisation that this person cannot open. */
export function Unavailable({ org }: { org: Doc<Org> | null }) {
  const me = useMe();
  const { online } = useStatus();

  if (org?.data.closed && org.data.owner === me.id) {
    return (
      <Card title={`${org.data.name} is being deleted`}>
        <p className="muted">If that was interrupted, you can finish it here.</p>
        <Form verb="Finish deleting" isDangerous onSubmit={() => deleteClosedOrg(org._documentKey)} />
      </Card>
    );
  }
  return (
    <Card title={online ? "You are not in this organisation" : "This organisation is not on this device"}>
      <p className="muted">
        {online ? "You may have been removed, or it may have been deleted." : "Open it when you are back online."}
      </p>
      <footer>
        <a href={link()}>Your organisations</a>
      </footer>
    </Card>
  );
}

export async function deleteClosedOrg(orgId: string) {
  await rbs.delete(`/orgs/${orgId}`, { recursive: true });
  go(link());
}
