import { Fragment, useState } from "react";
import { formatDay } from "../format";
import { useMe } from "../me";
import { nameOf, useOrg } from "../org/org";
import { MessageItem } from "./MessageItem";
import { isUnread } from "./unread";
import type { MessageDoc } from "./useMessages";
import { useReactions } from "./useReactions";

const PAUSE_MILLISECONDS = 5 * 60_000;

interface MessageListProps {
  channelId: string;
  /** Newest first. */
  messages: readonly MessageDoc[];
  readUntil: string;
  soughtId?: string;
}

export function MessageList({ channelId, messages, readUntil, soughtId }: MessageListProps) {
  const me = useMe();
  const org = useOrg();
  const reactionsTo = useReactions(channelId, messages.at(-1));

  // The line above the new messages stays until this person replies, though their bookmark moves on at once.
  const [opened] = useState({ readUntil, newest: messages[0]?.createdAt ?? "" });
  const firstUnread = messages.findLast((message) => isUnread(message, opened.readUntil, me.id));
  const myLatest = messages.find((message) => message.data.author === me.id);
  const hasReplied = firstUnread && myLatest && myLatest.createdAt > firstUnread.createdAt;
  const arrived = messages.find((message) => isUnread(message, opened.newest, me.id));

  return (
    <section aria-label="Messages">
      {messages.toReversed().map((message, index, oldestFirst) => {
        const previous = oldestFirst[index - 1];
        const day = formatDay(message.createdAt);
        const startsDay = !previous || formatDay(previous.createdAt) !== day;
        const isFirstUnread = message === firstUnread && !hasReplied;
        return (
          <Fragment key={message.path}>
            {startsDay && <h2 className="divider">{day}</h2>}
            {isFirstUnread && <h2 className="divider new">New</h2>}
            <MessageItem
              message={message}
              reactions={reactionsTo(message)}
              isSequel={!startsDay && !isFirstUnread && isSequel(message, previous)}
              isSought={message._documentKey === soughtId}
            />
          </Fragment>
        );
      })}
      {/* Only arrivals are read out. A live list would also read out each older page. */}
      <p className="for-screen-readers" aria-live="polite">
        {arrived && `${nameOf(org, arrived.data.author)}: ${arrived.data.text || "a file"}`}
      </p>
    </section>
  );
}

function isSequel(message: MessageDoc, previous: MessageDoc): boolean {
  const pause = Date.parse(message.createdAt) - Date.parse(previous.createdAt);
  return message.data.author === previous.data.author && pause < PAUSE_MILLISECONDS;
}
