// How far a long page was unfolded and scrolled, kept by its path so that Back and a reload return there.
import type { RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { grouped } from "../format.ts";

function recall(key: string): number {
  try {
    return Number(sessionStorage.getItem(key));
  } catch {
    return 0;
  }
}

function remember(key: string, value: number): void {
  try {
    sessionStorage.setItem(key, String(value));
  } catch {
    // Without storage, the page opens at its top.
  }
}

/** The first items of a long list, and a button for more. Each click shows twice as many. */
export function usePaged<T>(name: string, items: readonly T[], page: number) {
  const key = `${name} ${location.pathname}`;
  const [limit, setLimit] = useState(() => recall(key) || page);
  const showMore = () => {
    remember(key, limit * 2);
    setLimit(limit * 2);
  };
  const more = items.length > limit && (
    <button type="button" class="button more" onClick={showMore}>
      Show {grouped(Math.min(limit, items.length - limit))} more of {grouped(items.length)}
    </button>
  );
  return [items.slice(0, limit), more] as const;
}

/** Scrolls back once the page is `ready`. */
export function useKeptScroll(ready: boolean): void {
  useLayoutEffect(() => {
    const [main, { pathname }] = [document.querySelector("main"), location];
    if (!ready || !main) return undefined;
    const key = `scroll ${pathname}`;
    main.scrollTop = recall(key);
    const note = () => location.pathname === pathname && remember(key, main.scrollTop);
    main.addEventListener("scroll", note);
    return () => main.removeEventListener("scroll", note);
  }, [ready]);
}

/** The width of an element, once it is `present`. */
export function useWidth(element: RefObject<Element | null>, present = true): number {
  const [width, setWidth] = useState(innerWidth);
  useLayoutEffect(() => {
    const box = element.current;
    if (!box) return undefined;
    const observer = new ResizeObserver(() => setWidth(box.clientWidth));
    observer.observe(box);
    return () => observer.disconnect();
  }, [present]);
  return width;
}
