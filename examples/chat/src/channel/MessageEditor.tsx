import { rbs } from "../rbs";
import { Form } from "../ui/Form";
import { MessageInput } from "./MessageInput";
import type { MessageDoc } from "./useMessages";

export function MessageEditor({ message, onDone }: { message: MessageDoc; onDone: () => void }) {
  function save(text: string) {
    if (!text && !message.file) throw new Error("A message cannot be empty. You can delete it from its menu.");
    if (text !== message.data.text) rbs.put(message.path, { text }, { ifExists: true });
    onDone();
  }

  return (
    <Form verb="Save" onSubmit={(field) => save(field("text"))} onCancel={onDone}>
      <MessageInput
        aria-label="Edit the message"
        defaultValue={message.data.text}
        autoFocus
        onFocus={({ target }) => target.setSelectionRange(target.value.length, target.value.length)}
        onEscape={onDone}
      />
    </Form>
  );
}
