import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useKeys } from "../keys.ts";

export const [HEAD, ROW] = [38, 68];
const SPARE_ROWS = 3;

/** By version id: the episode to come back to. */
export const lastOpened = new Map<string, number>();

/** The first and last positions of which at least half a row is in sight. */
function inSight(box: HTMLElement): [first: number, last: number] {
  const own = box.getBoundingClientRect();
  const outer = box.closest(".content")?.getBoundingClientRect() ?? own;
  const start = own.top + HEAD - box.scrollTop;
  const top = Math.max(own.top + HEAD, outer.top) - start;
  const bottom = Math.min(own.bottom, outer.bottom) - start;
  return [Math.max(Math.round(top / ROW), 0), Math.round(bottom / ROW) - 1];
}

/**
 * The rows that are in the document, and the episode that keys act on. That one is always in sight:
 * it follows a list that shrinks or is sorted, and is let go when the user scrolls away from it.
 */
export function useCursor(episodes: readonly number[], versionId: string, query: string) {
  const scroller = useRef<HTMLDivElement>(null);
  const [top, setTop] = useState(0);
  const [chosen, setChosen] = useState(lastOpened.get(versionId));
  const position = chosen === undefined ? -1 : episodes.indexOf(chosen);
  const latest = useRef(position);
  latest.current = position;
  const wantsFocus = useRef(position >= 0);
  const measure = () => setTop(Math.floor((scroller.current?.scrollTop ?? 0) / ROW));

  const reveal = (at: number) => {
    const box = scroller.current;
    if (!box || at < 0) return;
    const lowest = HEAD + (at + 1) * ROW - box.clientHeight;
    box.scrollTo(0, Math.min(Math.max(box.scrollTop, lowest), at * ROW));
    if (at > inSight(box)[1]) box.scrollIntoView({ block: "nearest" });
    measure();
  };
  const isInSight = () => {
    const [first, last] = scroller.current ? inSight(scroller.current) : [0, -1];
    return latest.current >= first && latest.current <= last;
  };
  const moveTo = (wanted: number) => {
    const at = Math.max(Math.min(wanted, episodes.length - 1), 0);
    reveal(at);
    wantsFocus.current = true;
    latest.current = at;
    setChosen(episodes[at]);
  };
  /** With no row chosen, a key only chooses the first one in sight. */
  const target = () => {
    if (isInSight()) return episodes[latest.current];
    if (scroller.current) moveTo(inSight(scroller.current)[0]);
    return undefined;
  };
  const moveBy = (rows: number) => target() !== undefined && moveTo(latest.current + rows);
  const page = () => Math.max(Math.floor((scroller.current?.clientHeight ?? 0) / ROW) - 1, 1);
  useKeys({
    ArrowDown: () => moveBy(1),
    ArrowUp: () => moveBy(-1),
    PageDown: () => moveBy(page()),
    PageUp: () => moveBy(-page()),
    Home: () => moveTo(0),
    End: () => moveTo(episodes.length),
  });

  const opened = useRef(false);
  useLayoutEffect(() => {
    const box = scroller.current;
    box?.scrollTo(0, opened.current ? 0 : (position + 1) * ROW - box.clientHeight / 2);
    if (opened.current) {
      latest.current = -1;
      setChosen(undefined);
    }
    opened.current = true;
    measure();
  }, [query]);
  useLayoutEffect(() => reveal(latest.current), [episodes]);
  const [height, setHeight] = useState(innerHeight);
  useLayoutEffect(() => {
    const resizing = new ResizeObserver(() => {
      setHeight(innerHeight);
      reveal(latest.current);
    });
    const box = scroller.current;
    for (const element of [box, box?.closest(".content")]) if (element) resizing.observe(element);
    return () => resizing.disconnect();
  }, []);
  useLayoutEffect(() => {
    const link = scroller.current?.querySelector<HTMLElement>("tr.active a");
    if (!link || !wantsFocus.current) return;
    wantsFocus.current = false;
    link.focus({ preventScroll: true });
  });

  const onScroll = () => {
    measure();
    const box = scroller.current;
    if (latest.current < 0 || isInSight()) return;
    setChosen(undefined);
    // Enter or Space would still reach a link or a box of that row.
    if (box?.contains(document.activeElement)) box.focus({ preventScroll: true });
  };
  const rows = Math.ceil(height / ROW);
  return {
    scroller,
    onScroll,
    first: Math.max(Math.min(top, episodes.length - rows) - SPARE_ROWS, 0),
    end: Math.min(top + rows + SPARE_ROWS, episodes.length),
    chosen: position < 0 ? undefined : chosen,
    choose: setChosen,
    target,
  };
}
