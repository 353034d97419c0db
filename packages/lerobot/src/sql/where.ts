import { UnsupportedError } from "@reelhouse/io";
import type { OpenedVersion } from "../history/opened.ts";

export async function episodesWhere(
  _version: OpenedVersion,
  _condition: string,
): Promise<number[]> {
  throw new UnsupportedError("SQL_UNAVAILABLE", "SQL conditions are not available");
}
