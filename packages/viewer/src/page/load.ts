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

/** How often the page looks for new versions. */
export const LIVE_MS = 2000;

/** Gets JSON, or posts `body` for it. Rejects with a `Failure`. */
export async function ask<T>(address: string, body?: object, signal?: AbortSignal): Promise<T> {
  const posting = body && {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
    // Under the page's own policy, a browser may give `null` for its origin.
    referrerPolicy: "same-origin" as const,
  };
  const [ok, answer] = await fetch(address, { signal: signal ?? null, ...posting })
    .then(async (reply) => [reply.ok, await reply.json()])
    .catch(() => [false, UNREACHABLE]);
  if (ok) return answer;
  throw answer;
}

/** Resolves after that time, and not while the tab is hidden. */
export async function pause(milliseconds: number): Promise<void> {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  while (document.hidden) {
    await new Promise((resolve) =>
      document.addEventListener("visibilitychange", resolve, { once: true }),
    );
  }
}

/**
 * Fetches JSON. With neither value nor failure, it is still on its way. `again` gives the time after
 * which to ask once more. The value is then replaced only by another, and outlasts a failure.
 */
export function useLoad<T>(
  address: string | undefined,
  again?: (value: T, failed: boolean) => number | undefined,
): Load<T> {
  const [result, setResult] = useState<{ key: string; value?: T; failure?: Failure }>();
  const [attempt, setAttempt] = useState(0);
  const key = `${attempt} ${address}`;
  useEffect(() => {
    if (address === undefined) return undefined;
    const request = new AbortController();
    const { signal } = request;
    const follow = async () => {
      let [held, shown]: [{ value?: T }, string] = [{}, ""];
      while (!signal.aborted) {
        const outcome = await ask<T>(address, undefined, signal).then(
          (value) => ({ value }),
          (failure: Failure) => ({ ...held, failure }),
        );
        if (signal.aborted) return;
        const text = again ? JSON.stringify(outcome) : key;
        if (text !== shown) setResult({ key, ...outcome });
        if (outcome.value === undefined) return;
        [held, shown] = [{ value: outcome.value }, text];
        const wait = again?.(outcome.value, "failure" in outcome);
        if (wait === undefined) return;
        await pause(wait);
      }
    };
    void follow();
    return () => request.abort();
  }, [key]);
  return { ...(result?.key === key && result), retry: () => setAttempt(attempt + 1) };
}

/** As `useLoad`, for what a new version changes. */
export const useLive = <T>(address: string | undefined) => useLoad<T>(address, () => LIVE_MS);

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
