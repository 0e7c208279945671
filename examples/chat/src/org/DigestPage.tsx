import { formatDay, formatList, plural } from "../format";
import { useCollection } from "../rbs";
import { channelLink } from "../routes";
import { Icon } from "../ui/Icon";
import { nameOf, useOrg } from "./org";
import { Page } from "./Page";

/** What the service in services/chat_digest has written. */
export function DigestPage() {
  const org = useOrg();
  const { documents: digests, loading } = useCollection(`/orgs/${org.id}/digests`, {
    orderBy: { field: "createdAt", descending: true },
    limit: 7,
  });

  return (
    <Page title="Daily digest" subtitle="Who talked where">
      <div className="page-body">
        {!loading && digests.length === 0 && <p className="empty">The first digest comes at 08:00 UTC.</p>}
        {digests.map(({ path, data }) => (
          <section key={path} className="stack">
            <h2>{formatDay(data.until)}</h2>
            <ul className="rows">
              {data.channels.map(({ id, messages, authors }) => (
                <li key={id}>
                  <a className="row" href={channelLink(org.id, id)}>
                    <span className="grow">
                      <strong>#{id}</strong>
                      <small>
                        {plural(messages, "message")} from {formatList(authors.map((author) => nameOf(org, author)))}
                      </small>
                    </span>
                    <Icon name="next" />
                  </a>
                </li>
              ))}
            </ul>
          </section>
        ))}
      </div>
    </Page>
  );
}
