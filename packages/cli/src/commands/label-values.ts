type Label = boolean | number | bigint | string | null;

/** An integer that a JSON number would round is given as text. */
export const labelJson = (value: Label) => (typeof value === "bigint" ? String(value) : value);

export function labelsJson(labels: Iterable<readonly [string, Label]>) {
  return Object.fromEntries([...labels].map(([name, value]) => [name, labelJson(value)]));
}

export function labelText(value: Label): string {
  if (value === null) return "unset";
  return typeof value === "string" ? JSON.stringify(value) : String(value);
}
