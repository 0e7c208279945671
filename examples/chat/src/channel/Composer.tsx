import { type FormEvent, useRef, useState } from "react";
import { explain } from "../errors";
import { formatSize } from "../format";
import { useMe } from "../me";
import { useOrg } from "../org/org";
import { rbs, useStatus } from "../rbs";
import { Icon, IconButton } from "../ui/Icon";
import { isDesktop, MessageInput } from "./MessageInput";
import { useDraft } from "./useDraft";

export function Composer({ channelId, onSent }: { channelId: string; onSent: () => void }) {
  const me = useMe();
  const messages = `/orgs/${useOrg().id}/channels/${channelId}/messages` as const;
  const { online } = useStatus();
  const filePicker = useRef<HTMLInputElement>(null);
  const [text, setText] = useDraft(messages);
  const [file, setFile] = useState<File>();
  const [progress, setProgress] = useState<number>();
  const [error, setError] = useState("");
  const isUploading = progress !== undefined;
  const canSend = !isUploading && (file !== undefined || text.trim() !== "");

  async function send(event: FormEvent) {
    event.preventDefault();
    if (!canSend) return;
    const data = { author: me.id, text: text.trim() };
    setError("");
    try {
      if (file) {
        setProgress(0);
        await rbs.files.upload(`${messages}/${crypto.randomUUID()}`, file, {
          data,
          onProgress: ({ loaded }) => setProgress(loaded),
        });
      } else {
        // Not awaited: it shows at once, and the client sends it when it can.
        rbs.add(messages, data);
      }
      setText("");
      setFile(undefined);
      onSent();
    } catch (failure) {
      setError(explain(failure));
    } finally {
      setProgress(undefined);
    }
  }

  return (
    <form className="composer" onSubmit={send}>
      {error && (
        <p className="error" role="alert">
          {error}
        </p>
      )}
      {file && (
        <div className="row chosen-file">
          <Icon name="file" />
          <span className="grow">
            {file.name} <span className="muted">{formatSize(file.size)}</span>
          </span>
          {isUploading ? (
            <progress aria-label="Uploading" value={progress} max={file.size} />
          ) : (
            <IconButton icon="close" label="Remove the file" onClick={() => setFile(undefined)} />
          )}
        </div>
      )}
      <div className="composer-line">
        <IconButton
          icon="attach"
          label="Attach a file"
          disabled={!online || isUploading}
          onClick={() => filePicker.current?.click()}
        />
        <input
          ref={filePicker}
          type="file"
          hidden
          onChange={({ target }) => {
            setFile(target.files?.[0]);
            target.value = "";
          }}
        />
        <MessageInput
          aria-label={`Message #${channelId}`}
          placeholder={`Message #${channelId}`}
          value={text}
          readOnly={isUploading}
          autoFocus={isDesktop()}
          onChange={(event) => setText(event.target.value)}
        />
        <IconButton icon="send" label="Send" type="submit" aria-disabled={!canSend} />
      </div>
    </form>
  );
}
