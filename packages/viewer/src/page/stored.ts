import { useEffect, useState } from "preact/hooks";

/** Stands in where the browser refuses storage, or has no room left. */
const unsaved = new Map<string, string>();

export function readStored(key: string): string {
  try {
    return unsaved.get(key) ?? localStorage.getItem(key) ?? "";
  } catch {
    return "";
  }
}

export function writeStored(key: string, text: string): void {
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
  const [, setText] = useState(() => readStored(key));
  useEffect(() => {
    const update = () => setText(readStored(key));
    update();
    addEventListener("storage", update);
    return () => removeEventListener("storage", update);
  }, [key]);
  return [
    readStored(key),
    (change: (text: string) => string) => writeStored(key, change(readStored(key))),
  ] as const;
}
