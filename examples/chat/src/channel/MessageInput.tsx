import type { ComponentProps, KeyboardEvent } from "react";

/** Whether there is a mouse, and so most likely a real keyboard. */
export const isDesktop = () => matchMedia("(hover: hover)").matches;

/** Enter submits its form and Shift+Enter breaks the line. A phone has no Shift+Enter, so there Enter breaks it. */
export function MessageInput({ onEscape, ...rest }: { onEscape?: () => void } & ComponentProps<"textarea">) {
  function onKeyDown(event: KeyboardEvent<HTMLTextAreaElement>) {
    if (event.nativeEvent.isComposing) return;
    if (event.key === "Escape") onEscape?.();
    if (event.key === "Enter" && !event.shiftKey && isDesktop()) {
      event.preventDefault();
      event.currentTarget.form?.requestSubmit();
    }
  }

  return <textarea name="text" rows={1} maxLength={4000} dir="auto" onKeyDown={onKeyDown} {...rest} />;
}
