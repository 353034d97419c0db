import { InvalidInputError } from "../errors.ts";

export interface RetryOptions {
  /** How often a request is tried before it fails. Default: 10. */
  readonly maxAttempts?: number | undefined;
  /** The longest wait before the second attempt; it doubles up to 10 s. Default: 25. */
  readonly retryDelayMs?: number | undefined;
}

const MAX_DELAY_MS = 10_000;

export const TRANSIENT_STATUSES: readonly number[] = [408, 429, 500, 502, 503, 504];

export class RetryPolicy {
  readonly maxAttempts: number;
  readonly #delay: number;

  constructor({ maxAttempts = 10, retryDelayMs = 25 }: RetryOptions) {
    this.maxAttempts = positiveOption("maxAttempts", maxAttempts);
    this.#delay = retryDelayMs;
  }

  /** Waits a random time, so that clients that failed together do not return together. */
  pause(failedAttempts: number): Promise<void> {
    const longest = Math.min(MAX_DELAY_MS, this.#delay * 2 ** (failedAttempts - 1));
    return new Promise((resume) => setTimeout(resume, Math.random() * longest));
  }
}

export function positiveOption(name: string, value: number): number {
  if (Number.isSafeInteger(value) && value > 0) return value;
  throw new InvalidInputError("STORE_OPTION_INVALID", `${name} cannot be ${value}`, {
    hint: "give a whole number above 0",
  });
}
