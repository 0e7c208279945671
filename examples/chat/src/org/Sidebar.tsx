import type { ReactNode } from "react";
import { useUnreadCount } from "../channel/unread";
import { PAGE_SIZE } from "../channel/useMessages";
import { useCollection } from "../rbs";
import { channelLink, link, useRoute } from "../routes";
import { Avatar } from "../ui/Avatar";
import { Icon } from "../ui/Icon";
import { CreateChannelButton } from "./CreateChannelButton";
import { presentMembers, useOrg } from "./org";

export function Sidebar() {
  const org = useOrg();
  const { documents: channels } = useCollection(`/orgs/${org.id}/channels`);
  const channelIds = channels.map((channel) => channel._documentKey).sort();
  const online = presentMembers(org).filter((member) => org.onlineIds.has(member._documentKey));

  return (
    <nav className="sidebar" aria-label={org.name}>
      <a className="row org-switch" href={link()} title="Switch organisation">
        <strong className="grow">{org.name}</strong>
        <Icon name="switch" />
      </a>
      <div className="sidebar-lists">
        <ul>
          <Item href={link("orgs", org.id, "search")}>
            <Icon name="search" /> Search
          </Item>
          <Item href={link("orgs", org.id, "digest")}>
            <Icon name="digest" /> Daily digest
          </Item>
          <Item href={link("orgs", org.id, "people")}>
            <Icon name="people" /> People
          </Item>
        </ul>
        <h2>Channels</h2>
        <ul aria-label="Channels">
          {channelIds.map((channelId) => (
            <ChannelItem key={channelId} channelId={channelId} />
          ))}
        </ul>
        <CreateChannelButton takenIds={channelIds} />
        {online.length > 0 && <h2>Online</h2>}
        <ul aria-label="Online">
          {online.map(({ path, data }) => (
            <li key={path} className="item">
              <Avatar name={data.name} isOnline />
              <span className="grow">{data.name}</span>
            </li>
          ))}
        </ul>
      </div>
      <a className="row" href={link("account")}>
        <Avatar name={org.myMembership.data.name} />
        <span className="grow">
          <strong>{org.myMembership.data.name}</strong>
          <small>Your account</small>
        </span>
      </a>
    </nav>
  );
}

function ChannelItem({ channelId }: { channelId: string }) {
  const org = useOrg();
  const unread = useUnreadCount(channelId);
  return (
    <Item href={channelLink(org.id, channelId)}>
      <Icon name="hash" />
      <span className="grow">{channelId}</span>
      {unread > 0 && (
        <span className="badge">
          {unread < PAGE_SIZE ? unread : `${PAGE_SIZE}+`}
          <span className="for-screen-readers"> unread</span>
        </span>
      )}
    </Item>
  );
}

function Item({ href, children }: { href: string; children: ReactNode }) {
  const isCurrent = link(...useRoute(), "").startsWith(`${href}/`);
  return (
    <li>
      <a className="item" href={href} aria-current={isCurrent ? "page" : undefined}>
        {children}
      </a>
    </li>
  );
}
