import { useEffect, useMemo, useState } from "preact/hooks";

/** Stands in where the browser refuses storage, or has no room left. */
const unsaved = new Map<string, string>();

function read(key: string): string {
  try {
    return unsaved.get(key) ?? localStorage.getItem(key) ?? "";
  } catch {
    return "";
  }
}

function write(key: string, text: string): void {
  try {
    if (text === "") localStorage.removeItem(key);
    else localStorage.setItem(key, text);
    unsaved.delete(key);
  } catch {
    unsaved.set(key, text);
  }
  dispatchEvent(new Event("storage"));
}

/** A text that outlasts the page, and is the same in all its tabs. */
export function useStored(key: string) {
  const [, setText] = useState(() => read(key));
  useEffect(() => {
    const update = () => setText(read(key));
    update();
    addEventListener("storage", update);
    return () => removeEventListener("storage", update);
  }, [key]);
  return [read(key), (change: (text: string) => string) => write(key, change(read(key)))] as const;
}

const numbersIn = (text: string) => new Set(text.match(/\d+/g)?.map(Number));

export interface Marks {
  readonly marked: ReadonlySet<number>;
  set(episodes: readonly number[], bad: boolean): void;
}

/** The episodes that are marked bad. Their numbers hold in one version only. */
export function useMarks(versionId: string): Marks {
  const [text, change] = useStored(`marks ${versionId}`);
  return {
    marked: useMemo(() => numbersIn(text), [text]),
    set: (episodes, bad) =>
      change((before) => {
        const marked = numbersIn(before);
        for (const episode of episodes) marked[bad ? "add" : "delete"](episode);
        return [...marked].join();
      }),
  };
}
