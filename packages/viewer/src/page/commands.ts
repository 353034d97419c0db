// Command lines for the user to copy into a POSIX shell.
import type { Overview } from "../messages.ts";

const quoted = (word: string) =>
  /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

export function commandLine(location: string, ...words: readonly string[]): string {
  return ["reelhouse", ...words, "--warehouse", location].map(quoted).join(" ");
}

/** `1,3-5`. */
function episodeList(episodes: Iterable<number>): string {
  const runs: [number, number][] = [];
  for (const episode of [...episodes].sort((a, b) => a - b)) {
    const last = runs.at(-1);
    if (last?.[1] === episode - 1) last[1] = episode;
    else runs.push([episode, episode]);
  }
  return runs.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join();
}

/** Names the version by its sequence: a newer head may give these numbers to other episodes. */
export function deleteCommand(overview: Overview, episodes: Iterable<number>): string {
  const { version, superseded, location } = overview;
  const ref = `${version.dataset}@${version.sequence}`;
  const branch = superseded ? ["--branch", superseded.freeBranch] : [];
  return commandLine(location, "delete", ref, "--episodes", episodeList(episodes), ...branch);
}
