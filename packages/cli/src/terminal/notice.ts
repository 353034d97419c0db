import { formatJson, printable } from "./text.ts";

/** An error or a warning. */
export interface Notice {
  readonly code: string;
  readonly message: string;
  readonly file?: string | undefined;
  readonly hint?: string | undefined;
  readonly details?: readonly string[] | undefined;
}

/** The lines for stderr: text for people, or one line of JSON. */
export function formatNotice(kind: "error" | "warning", notice: Notice, json: boolean): string {
  const { code, message, file, hint, details = [] } = notice;
  if (json) {
    const listed = details.length > 0 ? details : undefined;
    return `${formatJson({ [kind]: { code, message, file, hint, details: listed } }, 0)}\n`;
  }
  const lines = [
    `${kind}: ${message}`,
    ...details.map((detail) => `  - ${detail}`),
    ...(file === undefined ? [] : [`  file: ${file}`]),
    ...(hint === undefined ? [] : [`  hint: ${hint}`]),
    `  code: ${code}`,
  ];
  return `${lines.map(printable).join("\n")}\n`;
}
