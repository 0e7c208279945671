import { useEffect, useRef } from "react";

/** A screen's heading, which also names the tab. It takes a focus that has nowhere to be, as after a page load. */
export function Heading({ children: title }: { children: string }) {
  const heading = useRef<HTMLHeadingElement>(null);

  useEffect(() => {
    document.title = `${title} · Huddle`;
    const focused = document.activeElement;
    if (focused === document.body || focused instanceof HTMLAnchorElement) heading.current?.focus();
  }, [title]);

  return (
    <h1 ref={heading} tabIndex={-1}>
      {title}
    </h1>
  );
}
