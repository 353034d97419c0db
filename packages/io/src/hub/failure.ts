import { NotFoundError, type ReelhouseError, StorageError } from "../errors.ts";
import type { HttpReply } from "../http/client.ts";
import type { HubSettings } from "./settings.ts";

const LOG_IN = "set HF_TOKEN to a token that may read it, or run `hf auth login`";

/** The Hub names its refusals in headers. Their text is never quoted: a proxy may echo a token. */
export function explainRefusal(
  { url, status, header }: HttpReply,
  { repo, revision, endpoint, token }: HubSettings,
): ReelhouseError | undefined {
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
  const message = header("x-error-message") ?? "";
  if (code === "GatedRepo") {
    return new StorageError("HUB_DATASET_GATED", `${repo} is gated: its owner grants access`, {
      file,
      hint: `ask for access at ${page}, and ${token ? "wait until it is granted" : LOG_IN}`,
    });
  }
  if (code === "RevisionNotFound") {
    const name = JSON.stringify(revision ?? "main");
    return new NotFoundError("HUB_REVISION_NOT_FOUND", `${repo} has no revision ${name}`, {
      file,
      hint: "put a branch, tag or commit after the @, with each / in its name written as %2F",
    });
  }
  if (status === 401 && !token) {
    // To a stranger, the Hub does not reveal which of the two it is.
    return new StorageError("HUB_DATASET_PRIVATE", `${repo} is private, or does not exist`, {
      file,
      hint: `check the name; if it is private, ${LOG_IN}`,
    });
  }
  if (code === "RepoNotFound" && !message.startsWith("Invalid credentials")) {
    return new NotFoundError("HUB_DATASET_NOT_FOUND", `the Hub has no dataset ${repo}`, {
      file,
      hint: "check the name; a private dataset shows only to an account that may read it",
    });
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
      hint: `check the token's permissions, and whether ${page} has been disabled`,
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

export function malformedReply(what: string, repo: string): StorageError {
  return new StorageError("HUB_REPLY_INVALID", `the Hub's reply has no valid ${what}`, {
    file: `hf://datasets/${repo}`,
    hint: "check that HF_ENDPOINT, if it is set, names a Hub or a mirror of one",
  });
}
