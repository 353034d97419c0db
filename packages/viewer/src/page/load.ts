import type { RefObject } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Failure } from "../messages.ts";

export interface Load<T> {
  readonly value?: T;
  readonly failure?: Failure;
  retry(): void;
}

export const UNREACHABLE: Failure = {
  code: "UNREACHABLE",
  message: "the viewer's server does not answer",
  hint: "start it again with `reelhouse view`",
};

/** Fetches JSON. With neither value nor failure, it is still on its way. */
export function useLoad<T>(address: string | undefined): Load<T> {
  const [result, setResult] = useState<{ key: string; value?: T; failure?: Failure }>();
  const [attempt, setAttempt] = useState(0);
  const key = `${attempt} ${address}`;
  useEffect(() => {
    if (address === undefined) return undefined;
    const request = new AbortController();
    fetch(address, { signal: request.signal })
      .then(async (reply) => ({ [reply.ok ? "value" : "failure"]: await reply.json() }))
      .catch(() => ({ failure: UNREACHABLE }))
      .then((outcome) => request.signal.aborted || setResult({ key, ...outcome }));
    return () => request.abort();
  }, [key]);
  return { ...(result?.key === key && result), retry: () => setAttempt(attempt + 1) };
}

/** Whether the element has been on the screen, so that a long page loads only what is looked at. */
export function useSeen(element: RefObject<Element | null>): boolean {
  const [seen, setSeen] = useState(false);
  useEffect(() => {
    if (seen || !element.current) return undefined;
    const observer = new IntersectionObserver((entries) => {
      if (entries.some((entry) => entry.isIntersecting)) setSeen(true);
    });
    observer.observe(element.current);
    return () => observer.disconnect();
  }, [seen]);
  return seen;
}
