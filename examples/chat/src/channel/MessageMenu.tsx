import { useEffect, useRef, useState } from "react";
import { useMe } from "../me";
import { amAdmin, useOrg } from "../org/org";
import { rbs } from "../rbs";
import { FormDialog } from "../ui/FormDialog";
import { IconButton } from "../ui/Icon";
import type { MessageDoc } from "./useMessages";
import { EMOJIS, type Emoji } from "./useReactions";

/** As in the rules. */
const EDITABLE_MILLISECONDS = 15 * 60_000;

interface MessageMenuProps {
  message: MessageDoc;
  onReact: (emoji: Emoji) => void;
  onEdit: () => void;
}

export function MessageMenu({ message, onReact, onEdit }: MessageMenuProps) {
  const org = useOrg();
  const isMine = message.data.author === useMe().id;
  const isRecent = Date.now() - Date.parse(message.createdAt) < EDITABLE_MILLISECONDS;
  const { menu, opener, isOpen, setOpen } = useMenu();
  const [isDeleting, setDeleting] = useState(false);

  const closingFirst = (action: () => void) => () => {
    setOpen(false);
    opener.current?.focus();
    action();
  };

  function remove() {
    rbs.delete(message.path, { recursive: true });
  }

  return (
    <div className="message-menu" ref={menu}>
      <IconButton
        ref={opener}
        icon="more"
        label="React or change"
        aria-expanded={isOpen}
        onClick={() => setOpen(!isOpen)}
      />
      {isOpen && (
        <div className="menu">
          {EMOJIS.map((emoji) => (
            <button key={emoji} type="button" className="icon-button" onClick={closingFirst(() => onReact(emoji))}>
              {emoji}
            </button>
          ))}
          {isMine && isRecent && <IconButton icon="edit" label="Edit" onClick={closingFirst(onEdit)} />}
          {(isMine || amAdmin(org)) && (
            <IconButton icon="delete" label="Delete" onClick={closingFirst(() => setDeleting(true))} />
          )}
        </div>
      )}
      {isDeleting && (
        <FormDialog
          title="Delete this message?"
          verb="Delete"
          isDangerous
          onSubmit={remove}
          onClose={() => setDeleting(false)}
        >
          <p>It goes for everyone, with its file and its reactions.</p>
        </FormDialog>
      )}
    </div>
  );
}

/** The state of a menu that closes at Escape, and when a press or the focus lands elsewhere. */
function useMenu() {
  const menu = useRef<HTMLDivElement>(null);
  const opener = useRef<HTMLButtonElement>(null);
  const [isOpen, setOpen] = useState(false);

  useEffect(() => {
    if (!isOpen) return;
    const closed = new AbortController();
    const closeIfOutside = ({ target }: Event) => {
      // Safari gives the focus to the message around a pressed button.
      if (!menu.current?.contains(target as Node) && target !== menu.current?.parentElement) setOpen(false);
    };
    const closeAtEscape = ({ key }: KeyboardEvent) => {
      if (key !== "Escape") return;
      setOpen(false);
      opener.current?.focus();
    };
    addEventListener("pointerdown", closeIfOutside, { signal: closed.signal });
    addEventListener("focusin", closeIfOutside, { signal: closed.signal });
    addEventListener("keydown", closeAtEscape, { signal: closed.signal });
    return () => closed.abort();
  }, [isOpen]);

  return { menu, opener, isOpen, setOpen };
}
