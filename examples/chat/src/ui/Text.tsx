const WEB_ADDRESS = /(https?:\/\/[^\s<>"]*[^\s<>".,;:!?)'])/;

/** What a person wrote. Web addresses become links, and all else stays text. */
export function Text({ children: text }: { children: string }) {
  // `split` puts each match at an odd index.
  const parts = text.split(WEB_ADDRESS).map((part, index) => ({ part, key: index, isLink: index % 2 === 1 }));
  return (
    <p className="text" dir="auto">
      {parts.map(({ part, key, isLink }) =>
        isLink ? (
          <a key={key} href={part} target="_blank" rel="noreferrer">
            {part}
          </a>
        ) : (
          part
        ),
      )}
    </p>
  );
}
