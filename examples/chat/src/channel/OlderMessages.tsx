import { useEffect, useRef } from "react";
import { useStatus } from "../rbs";

/** A button above the messages, which presses itself when it is about to come into view. */
export function OlderMessages({ onWanted }: { onWanted: () => void }) {
  const button = useRef<HTMLButtonElement>(null);
  const { online } = useStatus();

  useEffect(() => {
    if (!button.current || !online) return;
    const observer = new IntersectionObserver((entries) => entries.at(-1)?.isIntersecting && onWanted(), {
      root: button.current.closest(".history"),
      rootMargin: "400px",
    });
    observer.observe(button.current);
    return () => observer.disconnect();
  }, [onWanted, online]);

  return (
    <button ref={button} type="button" className="button older" disabled={!online} onClick={() => onWanted()}>
      {online ? "Show older messages" : "Older messages need a connection"}
    </button>
  );
}
