import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

const MARGIN = "1000px 0px";

interface Props {
  /** Its height in pixels, until it has been drawn once. */
  estimate: number;
  /** Drawn wherever it is: the place that the reader is sent to, or one that holds a draft. */
  pinned?: boolean;
  draw: () => ComponentChildren;
}

/**
 * A stretch of a long list, drawn only near the view. It stays in the normal flow, so the browser holds the reader's
 * place, and it stays drawn while it has the focus or a part of the selection.
 */
export function Block({ estimate, pinned = false, draw }: Props) {
  const element = useRef<HTMLDivElement>(null);
  const height = useRef<number>();
  const [near, setNear] = useState(false);
  const drawn = near || pinned;

  useLayoutEffect(() => {
    const block = element.current;
    if (!block) return;
    const observer = new IntersectionObserver(
      (changes) => {
        const isNear = changes.at(-1)?.isIntersecting ?? false;
        if (block.hasChildNodes() && block.offsetHeight) height.current = block.offsetHeight;
        if (isNear || !isInUse(block)) setNear(isNear);
      },
      { root: block.closest("[data-scrolls]") ?? document, rootMargin: MARGIN },
    );
    observer.observe(block);
    return () => {
      observer.disconnect();
    };
  }, []);

  return (
    <div ref={element} class="block" style={{ height: drawn ? "" : `${String(height.current ?? estimate)}px` }}>
      {drawn && draw()}
    </div>
  );
}

function isInUse(block: HTMLElement): boolean {
  const selection = document.getSelection();
  const isSelected = selection !== null && !selection.isCollapsed && selection.containsNode(block, true);
  return isSelected || block.contains(document.activeElement);
}
