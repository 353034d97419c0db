import type { MergeConflict } from "@reelhouse/lerobot";
import { formatJson, printable } from "./text.ts";

/** An error or a warning. */
export interface Notice {
  readonly code: string;
  /** `repaired` or `dropped` takes the place of the word "warning". */
  readonly severity?: string | undefined;
  readonly message: string;
  readonly file?: string | undefined;
  readonly hint?: string | undefined;
  readonly details?: readonly string[] | undefined;
  readonly conflicts?: readonly MergeConflict[] | undefined;
}

const EXAMPLES = 3;

/** Joins warnings of one kind, so that many do not bury the rest. Every loss stays listed. */
export function condense(warnings: readonly Notice[]): Notice[] {
  const kinds = new Map<string, Notice[]>();
  for (const warning of warnings) {
    const key = `${warning.severity} ${warning.code} ${warning.hint}`;
    const kind = kinds.get(key) ?? [];
    kinds.set(key, kind);
    kind.push(warning);
  }
  return [...kinds.values()].flatMap((kind) => {
    const [first] = kind;
    if (!first || kind.length === 1) return kind;
    const whole = first.severity === "dropped" || kind.length <= EXAMPLES + 1;
    const listed = whole ? kind : kind.slice(0, EXAMPLES);
    const details = listed.flatMap(({ message, file, details = [] }) => [
      file === undefined || message.includes(file) ? message : `${message} (${file})`,
      ...details,
    ]);
    if (!whole) details.push(`and ${kind.length - EXAMPLES} more; --json lists all`);
    return { ...first, message: `${kind.length} of one kind`, file: undefined, details };
  });
}

/** The lines for stderr: text for people, or one line of JSON. */
export function formatNotice(kind: "error" | "warning", notice: Notice, json: boolean): string {
  const { code, severity, message, file, hint, details = [] } = notice;
  if (json) {
    const listed = details.length > 0 ? details : undefined;
    const conflicts = notice.conflicts?.map(({ kind, name, episodeIndex, episodeId, message }) => ({
      kind,
      name: name ?? null,
      episode_index: episodeIndex ?? null,
      episode_id: episodeId ?? null,
      message,
    }));
    return `${formatJson({ [kind]: { code, severity, message, file, hint, details: listed, conflicts } }, 0)}\n`;
  }
  const lines = [
    `${severity ?? kind}: ${message}`,
    ...details.map((detail) => `  - ${detail}`),
    ...(file === undefined ? [] : [`  file: ${file}`]),
    ...(hint === undefined ? [] : [`  hint: ${hint}`]),
    `  code: ${code}`,
  ];
  return `${lines.map(printable).join("\n")}\n`;
}
