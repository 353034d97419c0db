import { useLayoutEffect, useState } from "preact/hooks";
import type { Version } from "../messages.ts";

const MOVED = "reelhouse:moved";

const encode = (part: string | number) => encodeURIComponent(part).replaceAll("%40", "@");

function decode(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

export const pathOf = (...parts: readonly (string | number)[]) => `/${parts.map(encode).join("/")}`;

export const refOf = ({ dataset, sequence }: Version) => `${dataset}@${sequence}`;

/** The address of something in one version. An id, unlike a name, cannot move. */
export function apiOf(topic: string, { dataset, id }: Version, ...rest: (string | number)[]) {
  return pathOf("-", "api", topic, `${dataset}@${id}`, ...rest);
}

/** `query` with these changes, ready to follow a path. An empty value removes its key. */
export function searchOf(query: URLSearchParams, changes: Record<string, string> = {}): string {
  const changed = new URLSearchParams(query);
  for (const [key, value] of Object.entries(changes)) {
    if (value === "") changed.delete(key);
    else changed.set(key, value);
  }
  return changed.size > 0 ? `?${changed}` : "";
}

export function go(address: string, how: "pushState" | "replaceState" = "pushState"): void {
  const isSame = new URL(address, location.href).href === location.href;
  history[isSame ? "replaceState" : how](null, "", address);
  dispatchEvent(new Event(MOVED));
}

/** Changes the query of the present address, and adds nothing to the browser's history. */
export function refine(changes: Record<string, string>): void {
  go(location.pathname + searchOf(new URLSearchParams(location.search), changes), "replaceState");
}

/** Calls `listener` after each link, `go`, Back or Forward, until the returned function is called. */
export function onMove(listener: () => void): () => void {
  const listening = new AbortController();
  for (const type of [MOVED, "popstate"]) addEventListener(type, listener, listening);
  return () => listening.abort();
}

/** The cookie stands for the token from here on, so that a copied address gives nothing away. */
export function hideToken(): void {
  const query = new URLSearchParams(location.search);
  if (!query.has("token")) return;
  const address = new URL(location.href);
  address.search = searchOf(query, { token: "" });
  go(address.href, "replaceState");
}

export function useAddress() {
  const [, setMoves] = useState(0);
  useLayoutEffect(() => onMove(() => setMoves((moves) => moves + 1)), []);
  return {
    parts: location.pathname.split("/").filter(Boolean).map(decode),
    query: new URLSearchParams(location.search),
  };
}

/** Makes plain clicks on links change the view without loading the page again. */
export function followLinks(): void {
  addEventListener("click", (event) => {
    const link = event.target instanceof Element ? event.target.closest("a") : null;
    const plain = !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
    if (!link || !plain || link.origin !== location.origin) return;
    event.preventDefault();
    go(link.href);
  });
}
