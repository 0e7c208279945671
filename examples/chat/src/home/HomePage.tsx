import { useEffect } from "react";
import { useMe } from "../me";
import { rbs, useCollection, useDocument } from "../rbs";
import { channelLink, link } from "../routes";
import { Avatar } from "../ui/Avatar";
import { Card } from "../ui/Card";
import { Icon } from "../ui/Icon";
import { CreateOrgButton, FIRST_CHANNEL } from "./CreateOrgButton";
import { Invitations } from "./Invitations";

export function HomePage() {
  const me = useMe();
  const { documents: orgLinks } = useCollection(`/users/${me.id}/orgs`);
  return (
    <Card title="Your organisations">
      <ul className="rows" aria-label="Organisations">
        {orgLinks
          .filter((each) => !each.pending)
          .map((each) => (
            <OrgRow key={each.path} orgId={each._documentKey} />
          ))}
      </ul>
      <Invitations />
      <p className="muted">
        To join your team, ask them to invite <strong>{me.email}</strong>. Or start an organisation of your own.
      </p>
      <CreateOrgButton />
      <footer>
        <a href={link("account")}>Your account</a>
      </footer>
    </Card>
  );
}

/** An organisation that was deleted, or that this person is out of, takes itself off the list. */
function OrgRow({ orgId }: { orgId: string }) {
  const { id: myId } = useMe();
  const { document: org, error } = useDocument(`/orgs/${orgId}`);

  useEffect(() => {
    if (error?.code === "ACCESS_DENIED") rbs.delete(`/users/${myId}/orgs/${orgId}`);
  }, [error, myId, orgId]);

  if (!org) return null;
  return (
    <li>
      <a className="row" href={channelLink(orgId, FIRST_CHANNEL)}>
        <Avatar name={org.data.name} />
        <strong className="grow">{org.data.name}</strong>
        <Icon name="next" />
      </a>
    </li>
  );
}
