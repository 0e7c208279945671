import { useEffect, useRef, useState } from "react";
import { formatMoment, formatTime } from "../format";
import { nameOf, useOrg } from "../org/org";
import { Avatar } from "../ui/Avatar";
import { Text } from "../ui/Text";
import { Attachment } from "./Attachment";
import { MessageEditor } from "./MessageEditor";
import { MessageMenu } from "./MessageMenu";
import { ReactionBar } from "./ReactionBar";
import type { MessageDoc } from "./useMessages";
import type { Reactions } from "./useReactions";

interface MessageItemProps {
  message: MessageDoc;
  reactions: Reactions;
  /** It follows closely on one by the same author, so the name is not shown again. */
  isSequel: boolean;
  isSought: boolean;
}

export function MessageItem({ message, reactions, isSequel, isSought }: MessageItemProps) {
  const org = useOrg();
  const article = useRef<HTMLElement>(null);
  const [isEditing, setEditing] = useState(false);
  const { data, createdAt, updatedAt, pending, file } = message;
  const author = nameOf(org, data.author);

  useEffect(() => {
    if (!isSought) return;
    article.current?.scrollIntoView({ block: "center" });
    article.current?.focus();
  }, [isSought]);

  function stopEditing() {
    setEditing(false);
    article.current?.focus();
  }

  return (
    <article ref={article} className="message" tabIndex={-1} data-pending={pending} data-sought={isSought}>
      {!isSequel && <Avatar name={author} />}
      <div className="message-body">
        <p className={isSequel ? "for-screen-readers" : "byline"}>
          <strong title={org.members.get(data.author)?.data.email}>{author}</strong>{" "}
          <time dateTime={createdAt} title={formatMoment(createdAt)}>
            {formatTime(createdAt)}
          </time>
        </p>
        {isEditing ? <MessageEditor message={message} onDone={stopEditing} /> : <Text>{data.text}</Text>}
        {pending && <small className="sending">Sending…</small>}
        {!pending && !isEditing && updatedAt !== createdAt && <small>(edited)</small>}
        {file && <Attachment message={message} file={file} />}
        <ReactionBar reactions={reactions} />
      </div>
      <MessageMenu message={message} onReact={reactions.toggle} onEdit={() => setEditing(true)} />
    </article>
  );
}
