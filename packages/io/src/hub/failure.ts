import { ConflictError, NotFoundError, type ReelhouseError, StorageError } from "../errors.ts";
import type { HttpReply } from "../http/client.ts";
import type { HubSettings } from "./settings.ts";

const LOG_IN = "set HF_TOKEN to a token that may read it, or run `hf auth login`";
const LOG_IN_TO_WRITE = "set HF_TOKEN to a token that may write to it, or run `hf auth login`";

/** The owner of a token. */
export interface Account {
  readonly name: string;
  /** False for a token that is limited to chosen repositories. */
  readonly unlimited: boolean;
}

/**
 * The Hub's documentation gives each refusal's status and words; its clients also read a code from
 * a header. The words are never quoted: a proxy may echo a token.
 */
export function explainRefusal(
  { url, status, header, body }: HttpReply,
  settings: HubSettings,
): ReelhouseError | undefined {
  const { repo, endpoint, token } = settings;
  const file = `hf://datasets/${repo}`;
  // The servers that hold large files see no token, and know nothing of repositories.
  if (url.origin !== new URL(endpoint).origin) {
    return new StorageError("HTTP_FAILED", `the Hub's file server ${url.host} answered ${status}`, {
      file,
      hint: "run again later, and check that no firewall blocks that host",
    });
  }
  const page = `${endpoint}/datasets/${repo}`;
  const code = header("x-error-code");
  const message = header("x-error-message") ?? new TextDecoder().decode(body);
  if (code === "GatedRepo" || /Access to \w+ \S+ is restricted/.test(message)) {
    return new StorageError("HUB_DATASET_GATED", `${repo} is gated: its owner grants access`, {
      file,
      hint: `ask for access at ${page}, and ${token ? "wait until it is granted" : LOG_IN}`,
    });
  }
  if (message.includes("Access to this resource is disabled")) {
    return new StorageError("HUB_DATASET_DISABLED", `${repo} has been disabled`, {
      file,
      hint: `no token can read it; ${page} may say why`,
    });
  }
  if (code === "RevisionNotFound") return revisionNotFound(settings);
  if (status === 401 && !token) {
    // To a stranger, the Hub does not reveal which of the two it is.
    return new StorageError("HUB_DATASET_PRIVATE", `${repo} is private, or does not exist`, {
      file,
      hint: `check the name; if it is private, ${LOG_IN}`,
    });
  }
  if (code === "RepoNotFound" && !message.startsWith("Invalid credentials")) {
    return datasetNotFound(settings);
  }
  if (status === 401) {
    return new StorageError("HUB_TOKEN_INVALID", "the Hub refused the token", {
      file,
      hint: `it is mistyped, expired or revoked; ${LOG_IN}`,
    });
  }
  if (status === 403) {
    return new StorageError("PERMISSION_DENIED", `the Hub refused access to ${repo}`, {
      file,
      hint: "check the token's permissions; an organization may also deny or revoke a member's token",
    });
  }
  if (status === 429) {
    return new StorageError("HUB_RATE_LIMITED", "the Hub's limit on requests is used up", {
      file,
      hint: `run again in five minutes${token ? "" : "; with HF_TOKEN set, the limit is higher"}`,
    });
  }
  return undefined;
}

/** Only the Hub's words say what is wrong with a card or a quota. They are quoted without the token. */
export function explainWriteRefusal(
  reply: HttpReply,
  settings: HubSettings,
): ReelhouseError | undefined {
  const { url, status, header, body } = reply;
  const { repo, endpoint, token = "" } = settings;
  if (url.origin !== new URL(endpoint).origin || status === 429)
    return explainRefusal(reply, settings);
  if (status === 404 || status >= 500) return undefined;
  if (status === 409 || status === 412) return hubChanged(settings);
  const text = header("x-error-message") ?? new TextDecoder().decode(body);
  const words = text.replaceAll(token, "…").replace(/\s+/g, " ").slice(0, 300);
  const [file, details] = [`hf://datasets/${repo}`, words ? [`the Hub says: ${words}`] : []];
  if (status === 401 || status === 403) {
    return new StorageError("PERMISSION_DENIED", `the token may not write to ${repo}`, {
      file,
      details,
      hint: `it may be read-only, or another account's; ${LOG_IN_TO_WRITE}`,
    });
  }
  return new StorageError("HUB_REFUSED", `the Hub refused a change to ${repo} (${status})`, {
    file,
    details,
    hint: "correct what it names, and run again",
  });
}

export function tokenMissing({ repo }: HubSettings): StorageError {
  return new StorageError("HUB_TOKEN_MISSING", `writing to ${repo} needs a token`, {
    file: `hf://datasets/${repo}`,
    hint: LOG_IN_TO_WRITE,
  });
}

export function hubChanged({ repo }: HubSettings, paths: readonly string[] = []): ConflictError {
  return new ConflictError("HUB_CHANGED", `somebody else has changed ${repo} meanwhile`, {
    file: `hf://datasets/${repo}`,
    details: paths.slice(0, 10).map((path) => `${path} is not as this export has it`),
    hint: "the tag that LeRobot loads was not moved; run again",
  });
}

/** The Hub answers alike for a missing dataset and for a private one that the caller may not read. */
export function datasetNotFound({ repo, token }: HubSettings, account?: Account): NotFoundError {
  const error = (message: string, hint: string) =>
    new NotFoundError("HUB_DATASET_NOT_FOUND", message, { file: `hf://datasets/${repo}`, hint });
  if (!token) {
    return error(
      `the Hub has no public dataset ${repo}`,
      `check the name; if it is private, ${LOG_IN}`,
    );
  }
  if (account?.unlimited && repo.toLowerCase().startsWith(`${account.name.toLowerCase()}/`)) {
    return error(
      `${repo} does not exist`,
      "check the name; the token would show it even if it were private",
    );
  }
  const reader = account ? `${account.name}'s token` : "the token";
  const cure =
    account?.unlimited === false
      ? "add it to the token's permissions"
      : "ask its owner for access, or use another account's token";
  return error(
    `the Hub has no dataset ${repo} that ${reader} may read`,
    `check the name; if it is private, ${cure}`,
  );
}

export function revisionNotFound({ repo, revision = "main" }: HubSettings): NotFoundError {
  const message = `${repo} has no revision ${JSON.stringify(revision)}`;
  return new NotFoundError("HUB_REVISION_NOT_FOUND", message, {
    file: `hf://datasets/${repo}`,
    hint: "put a branch, tag or commit after the @, with each / in its name written as %2F",
  });
}

/** A 404 that does not say what is missing. */
export function isBareNotFound(error: unknown): boolean {
  return error instanceof NotFoundError && error.code === "FILE_NOT_FOUND";
}

export function malformedReply(what: string, repo: string): StorageError {
  return new StorageError("HUB_REPLY_INVALID", `the Hub's reply has no valid ${what}`, {
    file: `hf://datasets/${repo}`,
    hint: "check that HF_ENDPOINT, if it is set, names a Hub or a mirror of one",
  });
}
