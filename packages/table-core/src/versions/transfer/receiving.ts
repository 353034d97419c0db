import type { Attempt } from "../publish/attempt.ts";
import type { GroupTables } from "../tables.ts";
import type { ColumnNames } from "../transfer.ts";
import { FileSupply, type Supplier } from "./files.ts";
import { type Base, type Opened, OpenedVersions } from "./opened.ts";

/** What all arrivals of one transfer share. */
export interface Transfer {
  readonly theirs: OpenedVersions;
  readonly ours: OpenedVersions;
  readonly supply: FileSupply;
  readonly columnNames: ColumnNames;
  /** Whether an arrival may share the files of this version here. */
  readonly mayUse: (id: string) => boolean;
  readonly signal: AbortSignal | undefined;
}

export function openTransfer(
  target: GroupTables,
  source: GroupTables,
  { columnNames, signal }: { columnNames: ColumnNames; signal?: AbortSignal | undefined },
): Transfer {
  const [theirs, ours] = [new OpenedVersions(source), new OpenedVersions(target)];
  const supply = new FileSupply(source, target);
  return { theirs, ours, supply, columnNames, signal, mayUse: () => true };
}

/** One attempt at one version. */
export interface Receiving extends Transfer {
  readonly attempt: Attempt;
  /** As the sender has it. */
  readonly version: Opened;
  /** The first is the attempt's parent. */
  readonly bases: readonly Base[];
  readonly files: Supplier;
}
