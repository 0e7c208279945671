import { ChannelPage } from "../channel/ChannelPage";
import { useMe } from "../me";
import { PeoplePage } from "../people/PeoplePage";
import { useCollection, useDocument } from "../rbs";
import { DigestPage } from "./DigestPage";
import { OrgContext } from "./org";
import { SearchPage } from "./SearchPage";
import { Sidebar } from "./Sidebar";
import { Unavailable } from "./Unavailable";
import { usePresence } from "./usePresence";

/** The sidebar beside a page. A narrow screen has room for one: the page if the address names one, else the sidebar. */
export function OrgLayout({ orgId, route }: { orgId: string; route: string[] }) {
  const me = useMe();
  const org = useDocument(`/orgs/${orgId}`);
  const memberships = useCollection(`/orgs/${orgId}/members`);
  const members = new Map(memberships.documents.map((member) => [member._documentKey, member]));
  const myMembership = members.get(me.id);
  const onlineIds = usePresence(orgId, myMembership !== undefined);

  if (org.loading || memberships.loading) return <main className="card-screen muted">Loading…</main>;
  if (!org.document || org.document.data.closed || !myMembership) return <Unavailable org={org.document} />;
  return (
    <OrgContext value={{ ...org.document.data, id: orgId, members, myMembership, onlineIds }}>
      <div className="org" data-shows={route[0] ? "page" : "sidebar"}>
        <Sidebar />
        <RoutedPage route={route} />
      </div>
    </OrgContext>
  );
}

function RoutedPage({ route: [page, name, messageId] }: { route: string[] }) {
  if (page === "channels" && name) return <ChannelPage key={name} channelId={name} soughtId={messageId} />;
  if (page === "search") return <SearchPage words={name ?? ""} />;
  return page === "people" ? <PeoplePage /> : <DigestPage />;
}
