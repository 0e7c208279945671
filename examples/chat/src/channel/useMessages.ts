import type { Doc } from "@rbs-core/client";
import { useOrg } from "../org/org";
import { useCollection } from "../rbs";
import type { Message } from "../rbs-types";

export const PAGE_SIZE = 50;

export type MessageDoc = Doc<Message, `/orgs/${string}/channels/${string}/messages/${string}`>;

/** A channel's latest messages, live and newest first. `loadMore` reaches further back. */
export function useMessages(channelId: string) {
  return useCollection(`/orgs/${useOrg().id}/channels/${channelId}/messages`, {
    orderBy: { field: "createdAt", descending: true },
    limit: PAGE_SIZE,
  });
}
