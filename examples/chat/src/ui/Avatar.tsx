import type { CSSProperties } from "react";

/** A name's first letter, on a colour that follows from the name. */
export function Avatar({ name, isOnline = false }: { name: string; isOnline?: boolean }) {
  const letters = [...name.trim()];
  const hue = letters.reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 360, 0);
  return (
    <span className="avatar" style={{ "--hue": hue } as CSSProperties} data-online={isOnline} aria-hidden="true">
      {letters[0]?.toUpperCase()}
    </span>
  );
}
