import { InvalidInputError } from "../errors.ts";

export interface RetryOptions {
  /** How often a request is tried before it fails. Default: 10. */
  readonly maxAttempts?: number | undefined;
  /** The longest wait before the second attempt; it doubles up to 10 s. Default: 25. */
  readonly retryDelayMs?: number | undefined;
}

const MAX_DELAY_MS = 10_000;
const MAX_ASKED_DELAY_MS = 300_000;

export const TRANSIENT_STATUSES: readonly number[] = [408, 429, 500, 502, 503, 504];

export class RetryPolicy {
  readonly maxAttempts: number;
  readonly #delay: number;

  constructor({ maxAttempts = 10, retryDelayMs = 25 }: RetryOptions) {
    this.maxAttempts = positiveOption("maxAttempts", maxAttempts);
    this.#delay = retryDelayMs;
  }

  /** Waits a random time, so that clients that failed together do not return together. */
  pause(failedAttempts: number, askedMs = 0): Promise<void> {
    const longest = Math.min(MAX_DELAY_MS, this.#delay * 2 ** (failedAttempts - 1));
    return new Promise((resume) => setTimeout(resume, askedMs + Math.random() * longest));
  }
}

/** How long a server asks to be left alone, by `Retry-After` or a used-up `RateLimit`. */
export function askedDelayMs(header: (name: string) => string | undefined): number {
  const seconds =
    /^\d+$/.exec(header("retry-after") ?? "")?.[0] ??
    /\br=0\s*;\s*t=(\d+)/.exec(header("ratelimit") ?? "")?.[1];
  return Math.min(MAX_ASKED_DELAY_MS, Number(seconds ?? 0) * 1000);
}

export function positiveOption(name: string, value: number): number {
  if (Number.isSafeInteger(value) && value > 0) return value;
  throw new InvalidInputError("STORE_OPTION_INVALID", `${name} cannot be ${value}`, {
    hint: "give a whole number above 0",
  });
}
