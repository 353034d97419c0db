/**
 * Counts, lists, sizes and spellings, as messages give them.
 *
 * @module
 */

/** `1 row`, `1,200 rows`. */
export function counted(amount: number, noun: string, plural = `${noun}s`): string {
  return `${amount.toLocaleString("en-US")} ${amount === 1 ? noun : plural}`;
}

/** The first few items, and how many more there are. */
export function some(items: readonly (string | number)[], limit = 5): string {
  const rest = items.length - limit;
  return items.slice(0, limit).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}

/** @internal The first few lines of an error's details, and one for how many more there are. */
export function firstLines(lines: readonly string[], limit = 20): string[] {
  const rest = lines.length - limit;
  return [...lines.slice(0, limit), ...(rest > 0 ? [`and ${rest} more`] : [])];
}

/** @internal One word of a command that the user may paste into a POSIX shell. */
export function shellWord(text: string): string {
  // zsh expands a word that starts with `=`.
  return /^(?!=)[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** `512 B`, `1.4 MB`, in powers of 1,000. */
export function byteSize(bytes: number): string {
  const units = ["B", "kB", "MB", "GB", "TB", "PB"];
  let power = 0;
  while (power < units.length - 1 && bytes / 1000 ** power >= 999.95) power++;
  return `${(bytes / 1000 ** power).toFixed(power === 0 ? 0 : 1)} ${units[power]}`;
}

/** `12.5 s`, `3 min 20 s`, `2 h 5 min`. */
export function timeSpan(seconds: number): string {
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  const whole = Math.round(seconds);
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  const minutes = Math.round(whole / 60);
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** The candidate that `word` is most likely a slip for, if any is within `reach` edits. */
export function nearest(
  word: string,
  candidates: Iterable<string>,
  reach = Math.max(2, word.length / 3),
): string | undefined {
  let best: string | undefined;
  let least = Number.POSITIVE_INFINITY;
  for (const candidate of candidates) {
    const distance = editDistance(fold(word), fold(candidate));
    if (distance <= reach && distance < least) [best, least] = [candidate, distance];
  }
  return best;
}

const fold = (text: string) => text.slice(0, 100).toLowerCase();

function editDistance(a: string, b: string): number {
  const row = Uint8Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 1; i <= a.length; i++) {
    let diagonal = i - 1;
    row[0] = i;
    for (let j = 1; j <= b.length; j++) {
      const above = row[j] as number;
      const replace = diagonal + (a[i - 1] === b[j - 1] ? 0 : 1);
      row[j] = Math.min(replace, above + 1, (row[j - 1] as number) + 1);
      diagonal = above;
    }
  }
  return row[b.length] as number;
}
