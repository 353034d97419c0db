type Label = boolean | number | bigint | string | null;

export function labelText(value: Label): string {
  if (value === null) return "unset";
  return typeof value === "string" ? JSON.stringify(value) : String(value);
}
