import type { Doc } from "@rbs-core/client";
import { useEffect, useState } from "react";
import { explain } from "../errors";
import { formatMoment, plural } from "../format";
import { rbs } from "../rbs";
import type { Message } from "../rbs-types";
import { link } from "../routes";
import { Avatar } from "../ui/Avatar";
import { nameOf, useOrg } from "./org";
import { Page } from "./Page";

const MOST_RESULTS = 50;
const PAUSE_MILLISECONDS = 200;

/** The words are in the address, so going back from a result shows the results again. */
export function SearchPage({ words }: { words: string }) {
  const org = useOrg();
  const { messages, summary } = useSearch(org.id, words.trim());

  return (
    <Page title="Search" subtitle="In every channel">
      <div className="page-body">
        <input
          type="search"
          aria-label="Search messages"
          placeholder="Search messages"
          defaultValue={words}
          maxLength={100}
          onChange={(event) => location.replace(link("orgs", org.id, "search", event.target.value))}
          // biome-ignore lint/a11y/noAutofocus: typing here is all that the page is for.
          autoFocus
        />
        <p className="muted" role="status">
          {summary}
        </p>
        <ul className="rows" aria-label="Results">
          {messages.map((message) => (
            <Result key={message.path} message={message} />
          ))}
        </ul>
      </div>
    </Page>
  );
}

function useSearch(orgId: string, search: string) {
  const [found, setFound] = useState({ messages: [] as Doc<Message>[], summary: "" });

  useEffect(() => {
    if (!search) return setFound({ messages: [], summary: "" });
    const outdated = new AbortController();
    const timer = setTimeout(async () => {
      try {
        const options = { search, limit: MOST_RESULTS, signal: outdated.signal };
        const messages = await rbs.query(`/orgs/${orgId}/channels/{channelId}/messages`, options).toArray();
        const count = plural(messages.length, "message");
        setFound({ messages, summary: messages.length < MOST_RESULTS ? `Found ${count}` : `The newest ${count}` });
      } catch (error) {
        if (!outdated.signal.aborted) setFound({ messages: [], summary: explain(error) });
      }
    }, PAUSE_MILLISECONDS);
    return () => {
      clearTimeout(timer);
      outdated.abort();
    };
  }, [orgId, search]);

  return found;
}

function Result({ message }: { message: Doc<Message> }) {
  const org = useOrg();
  const author = nameOf(org, message.data.author);
  const [, , , , channelId = ""] = message.path.split("/");
  return (
    <li>
      <a className="row result" href={link("orgs", org.id, "channels", channelId, message._documentKey)}>
        <Avatar name={author} />
        <div className="grow">
          <p className="byline">
            <strong>{author}</strong>
            <small>
              #{channelId} · {formatMoment(message.createdAt)}
            </small>
          </p>
          <p className="text" dir="auto">
            {message.data.text}
          </p>
        </div>
      </a>
    </li>
  );
}
