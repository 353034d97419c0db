import { getColumn } from "@reelhouse/arrow";
import { mapConcurrently } from "@reelhouse/io";
import { columnOf } from "../layout/column-map.ts";
import { restoreColumn } from "../layout/feature-columns.ts";
import { type Labels, type LabelValue, labelFields, labelValues } from "../layout/labels.ts";
import type { OpenedVersion } from "../version/opened.ts";

/**
 * Every episode's labels by its id, in the order of the version: all, or those named in `only`.
 * It reads no other column of the episodes table.
 */
export async function readLabels(
  version: OpenedVersion,
  only?: readonly string[],
): Promise<Map<string, Labels>> {
  const fields = labelFields(version.episodeSchema).filter(
    ({ name }) => only?.includes(name) ?? true,
  );
  const columns = version.columns("episodes");
  const stored = fields.map(({ name }) => columnOf(columns, name));
  const parts = await mapConcurrently(await version.parts("episodes"), async (part) => {
    const episodes: [string, Labels][] = [];
    for await (const rows of part.read(["episode_id", ...stored])) {
      const cells = fields.map((field) =>
        labelValues(restoreColumn(getColumn(rows, columnOf(columns, field.name)), field)),
      );
      for (const [row, id] of labelValues(getColumn(rows, "episode_id")).entries()) {
        const labels = new Map<string, LabelValue>();
        for (const [at, { name }] of fields.entries()) {
          const value = cells[at]?.[row] ?? null;
          if (value !== null) labels.set(name, value);
        }
        episodes.push([String(id), labels]);
      }
    }
    return episodes;
  });
  return new Map(parts.flat());
}
