import { useEffect } from "react";
import { useOrg } from "../org/org";
import { Page } from "../org/Page";
import { useDocument } from "../rbs";
import { Icon } from "../ui/Icon";
import { Composer } from "./Composer";
import { MessageList } from "./MessageList";
import { OlderMessages } from "./OlderMessages";
import { useMarkRead, useReadUntil } from "./unread";
import { useMessages } from "./useMessages";
import { useSteadyScroll } from "./useSteadyScroll";

/** `soughtId` names a message to go back to, as a search result does. */
export function ChannelPage({ channelId, soughtId }: { channelId: string; soughtId?: string }) {
  const channel = useDocument(`/orgs/${useOrg().id}/channels/${channelId}`);
  const { documents: messages, loading, hasMore, loadMore } = useMessages(channelId);
  const { scroller, onScroll, isAtEnd, scrollToEnd } = useSteadyScroll();
  const readUntil = useReadUntil(channelId);
  useMarkRead(channelId, isAtEnd ? messages : []);

  useEffect(() => {
    if (soughtId && hasMore && !messages.some((message) => message._documentKey === soughtId)) loadMore();
  }, [soughtId, messages, hasMore, loadMore]);

  const isMissing = !channel.document && !channel.loading && !channel.fromCache;
  return (
    <Page title={`#${channelId}`} subtitle={channel.document?.data.topic}>
      <div className="history" ref={scroller} onScroll={onScroll}>
        <div>
          {hasMore && <OlderMessages key={messages.length} onWanted={loadMore} />}
          {!hasMore && !loading && (
            <p className="beginning">
              <strong>#{channelId}</strong>
              {isMissing ? "There is no such channel." : "This is the beginning of the channel."}
            </p>
          )}
          {!loading && readUntil && (
            <MessageList channelId={channelId} messages={messages} readUntil={readUntil} soughtId={soughtId} />
          )}
        </div>
      </div>
      <div className="below-history">
        {!isAtEnd && (
          <button type="button" className="button to-latest" onClick={scrollToEnd}>
            <Icon name="down" /> Latest messages
          </button>
        )}
        {!isMissing && <Composer channelId={channelId} onSent={scrollToEnd} />}
      </div>
    </Page>
  );
}
