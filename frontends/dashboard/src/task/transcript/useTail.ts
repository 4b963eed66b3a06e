import { useLayoutEffect, useRef, useState } from "preact/hooks";

const SLACK = 4;

/** Keeps a scrolling box at its end as its content grows, until the reader scrolls up or selects something. */
export function useTail() {
  const box = useRef<HTMLDivElement>(null);
  const place = useRef({ following: true, top: 0 });
  const [following, setFollowing] = useState(true);
  const [follow] = useState(() => (on: boolean) => {
    const element = box.current;
    if (on && element) element.scrollTop = element.scrollHeight;
    place.current = { following: on, top: element?.scrollTop ?? 0 };
    setFollowing(on);
  });

  useLayoutEffect(() => {
    const element = box.current;
    if (!element?.firstElementChild) return;
    const isAtEnd = () => element.scrollHeight - element.scrollTop - element.clientHeight <= SLACK;
    const onScroll = () => {
      const { following: was, top } = place.current;
      if (isAtEnd() || element.scrollTop < top || !was) follow(isAtEnd());
    };
    const observer = new ResizeObserver(() => {
      const selection = document.getSelection();
      const isSelecting = selection?.isCollapsed === false && element.contains(selection.anchorNode);
      follow(isAtEnd() || (place.current.following && !isSelecting));
    });
    observer.observe(element);
    observer.observe(element.firstElementChild);
    element.addEventListener("scroll", onScroll, { passive: true });
    return () => {
      observer.disconnect();
      element.removeEventListener("scroll", onScroll);
    };
  }, [follow]);

  return { box, following, follow };
}
