import { useCallback, useLayoutEffect, useRef, useState } from "react";

const NEAR_PIXELS = 40;

interface Place {
  isAtEnd: boolean;
  scrollTop: number;
  /** The first message in view, and where it ended. Its top is less steady: older messages can take its byline. */
  anchor?: { message: HTMLElement; bottom: number };
}

const bottomOf = (element: HTMLElement) => element.offsetTop + element.offsetHeight;

/** Keeps a list at its end if it is there, and otherwise keeps what is being read in place, whatever else changes. */
export function useSteadyScroll() {
  const scroller = useRef<HTMLDivElement>(null);
  const place = useRef<Place>({ isAtEnd: true, scrollTop: 0 });
  const [isAtEnd, setAtEnd] = useState(true);

  const remember = useCallback(() => {
    if (!scroller.current) return;
    const { scrollTop, scrollHeight, clientHeight } = scroller.current;
    const message = [...scroller.current.querySelectorAll("article")].find((each) => bottomOf(each) > scrollTop);
    const isAtEnd = scrollHeight - scrollTop - clientHeight < NEAR_PIXELS;
    place.current = { isAtEnd, scrollTop, anchor: message && { message, bottom: bottomOf(message) } };
    setAtEnd(isAtEnd);
  }, []);

  const scrollToEnd = useCallback(() => {
    scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
    remember();
  }, [remember]);

  const restore = useCallback(() => {
    if (!scroller.current) return;
    const { isAtEnd, scrollTop, anchor } = place.current;
    // The event of a scroll comes a frame later, so one may have begun unseen.
    if (isAtEnd && scroller.current.scrollTop >= scrollTop) return scrollToEnd();
    const shift = anchor?.message.isConnected ? bottomOf(anchor.message) - anchor.bottom : 0;
    if (shift) scroller.current.scrollTop += shift;
    remember();
  }, [remember, scrollToEnd]);

  useLayoutEffect(restore);

  // Sizes also change with no render here, as when a phone's keyboard opens.
  useLayoutEffect(() => {
    if (!scroller.current) return;
    const observer = new ResizeObserver(restore);
    for (const element of [scroller.current, ...scroller.current.children]) observer.observe(element);
    return () => observer.disconnect();
  }, [restore]);

  return { scroller, onScroll: remember, isAtEnd, scrollToEnd };
}
