import { useEffect, useSyncExternalStore } from "react";
import { useMe } from "../me";
import { useOrg } from "../org/org";
import { rbs, useCollection } from "../rbs";
import { type MessageDoc, useMessages } from "./useMessages";

/** The time up to which this person has read a channel, once it is known. What came before they joined is not news. */
export function useReadUntil(channelId: string): string | undefined {
  const org = useOrg();
  const { documents: bookmarks, loading } = useCollection(`/users/${useMe().id}/orgs/${org.id}/bookmarks`);
  const bookmark = bookmarks.find((each) => each._documentKey === channelId);
  return loading ? undefined : (bookmark?.data.readUntil ?? org.myMembership.createdAt);
}

export function isUnread(message: MessageDoc, readUntil: string | undefined, myId: string): boolean {
  return readUntil !== undefined && message.createdAt > readUntil && message.data.author !== myId;
}

/** It counts among the latest messages, and watching those also keeps every channel ready for reading offline. */
export function useUnreadCount(channelId: string): number {
  const me = useMe();
  const readUntil = useReadUntil(channelId);
  return useMessages(channelId).documents.filter((message) => isUnread(message, readUntil, me.id)).length;
}

/** Moves the bookmark past the `seen` messages, which are newest first, while the tab is in front. */
export function useMarkRead(channelId: string, seen: readonly MessageDoc[]) {
  const { id: myId } = useMe();
  const { id: orgId } = useOrg();
  const readUntil = useReadUntil(channelId);
  const isVisible = useSyncExternalStore(onVisibilityChange, () => !document.hidden);
  const newest = seen.find((message) => isUnread(message, readUntil, myId))?.createdAt;

  useEffect(() => {
    if (newest && isVisible) rbs.put(`/users/${myId}/orgs/${orgId}/bookmarks/${channelId}`, { readUntil: newest });
  }, [myId, orgId, channelId, newest, isVisible]);
}

function onVisibilityChange(listener: () => void) {
  document.addEventListener("visibilitychange", listener);
  return () => document.removeEventListener("visibilitychange", listener);
}
