import { useState } from "react";
import { formatSize } from "../format";
import { useFileUrl } from "../rbs";
import { Icon } from "../ui/Icon";
import type { MessageDoc } from "./useMessages";

const PICTURE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/** A message's file. Its addresses are signed, and the rules are asked again at each use. */
export function Attachment({ message, file }: { message: MessageDoc; file: NonNullable<MessageDoc["file"]> }) {
  const isPicture = PICTURE_TYPES.includes(file.contentType);
  const { url } = useFileUrl(message.path);
  const { url: thumbnail } = useFileUrl(isPicture ? message.path : null, { thumbnail: "640x400" });
  const [brokenUrl, setBrokenUrl] = useState<string>();

  return (
    <a className="attachment" href={url ?? undefined} target="_blank" rel="noreferrer">
      {isPicture && (
        <span className="thumbnail">
          {thumbnail && thumbnail !== brokenUrl ? (
            <img src={thumbnail} alt="" loading="lazy" onError={() => setBrokenUrl(thumbnail)} />
          ) : (
            <Icon name="file" />
          )}
        </span>
      )}
      <span className="row">
        {!isPicture && <Icon name="file" />}
        <span className="grow">{file.name}</span>
        <small>{formatSize(file.size)}</small>
      </span>
    </a>
  );
}
