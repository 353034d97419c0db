import { hasCode } from "../errors.ts";

// Loaded on use, since most commands need no node:crypto.
const crypto = () => process.getBuiltinModule("node:crypto");

function machine(): string {
  const hostname = process.getBuiltinModule("node:os").hostname();
  return crypto().createHash("sha256").update(hostname).digest("hex").slice(0, 8);
}

/** `<machine>-<pid>-<random>`: a new name for unfinished work, which tells whose it is. */
export function ownerName(): string {
  return `${machine()}-${process.pid}-${crypto().randomBytes(4).toString("hex")}`;
}

/** Whether the process behind an `ownerName` is known to be gone. Another machine's never is. */
export function hasEnded(owner: string): boolean {
  const [host, pid] = owner.split("-");
  try {
    return host === machine() && !process.kill(Number(pid), 0);
  } catch (error) {
    return hasCode(error, "ESRCH");
  }
}
