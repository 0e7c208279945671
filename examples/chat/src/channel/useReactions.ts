import type { Doc } from "@rbs-core/client";
import { useEffect } from "react";
import { useMe } from "../me";
import { useOrg } from "../org/org";
import { rbs, useCollection } from "../rbs";
import type { Reaction } from "../rbs-types";
import type { MessageDoc } from "./useMessages";

export type Emoji = Reaction["emojis"][number];

export const EMOJIS: readonly Emoji[] = ["👍", "❤️", "😂", "🎉", "👀", "✅"];

/** The reactions to one message. */
export interface Reactions {
  userIds(emoji: Emoji): string[];
  toggle(emoji: Emoji): void;
}

/** One watch serves all of a channel's messages, back to the `oldest` that is shown. */
export function useReactions(channelId: string, oldest: MessageDoc | undefined): (message: MessageDoc) => Reactions {
  const me = useMe();
  const org = useOrg();
  const { documents, hasMore, loadMore } = useCollection(
    `/orgs/${org.id}/channels/${channelId}/messages/{messageId}/reactions`,
    {
      where: { org: { EQ: org.id }, channel: { EQ: channelId } },
      orderBy: { field: "createdAt", descending: true },
      limit: 200,
    },
  );

  // No reaction is older than its message, so there is no need to look further back than that.
  const reached = documents.at(-1)?.createdAt;
  useEffect(() => {
    if (hasMore && oldest && reached && reached >= oldest.createdAt) loadMore();
  }, [hasMore, loadMore, oldest, reached]);

  const byCollection = Map.groupBy(documents as readonly Doc<Reaction>[], (reaction) => reaction.collection);

  return (message) => {
    const userIds = (emoji: Emoji) =>
      (byCollection.get(`${message.path}/reactions`) ?? [])
        .filter((reaction) => reaction.data.emojis.includes(emoji))
        .map((reaction) => reaction._documentKey);

    // UNION and REMOVE change one item, so that two tabs do not undo each other.
    function toggle(emoji: Emoji) {
      const emojis = userIds(emoji).includes(me.id) ? { REMOVE: [emoji] } : { UNION: [emoji] };
      rbs.put(`${message.path}/reactions/${me.id}`, { org: org.id, channel: channelId }, { update: { emojis } });
    }

    return { userIds, toggle };
  };
}
