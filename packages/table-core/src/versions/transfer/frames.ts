import { forEachConcurrently } from "@reelhouse/io";
import { Schema } from "apache-arrow";
import { readFileChunks, storedColumns } from "../../data-file/data-file.ts";
import { allFilesOf, bucketOfSegment, entryOf, type Segment } from "../../segment/segment.ts";
import type { DataFile } from "../../spec/manifest/entry.ts";
import { arrowField } from "../../spec/schema/arrow-types.ts";
import { storageOf } from "../../spec/schema/options.ts";
import { columnNamed, findColumn } from "../../spec/schema/schema.ts";
import { latestSchema } from "../../spec/schema/schema-files.ts";
import type { TableHandle } from "../../spec/table/handle.ts";
import { writeOneFile } from "../../write/segment-files.ts";
import { baseName, framesFilePath, tableOf } from "../layout.ts";
import { headsOf, newestFirst } from "../ledger/ledger.ts";
import { ifSound } from "../metadata/damage.ts";
import type { FramesChange } from "../pending.ts";
import { defineFrames } from "../publish/frames.ts";
import { type ColumnMapping, keepsColumns, mapColumns, pairColumns } from "./columns.ts";
import { FILES_AT_ONCE, type SentFile } from "./files.ts";
import { type Layer, layersIn, needsRewrite, pairLayers, rebuildSegment } from "./layers.ts";
import type { Opened } from "./opened.ts";
import type { Receiving } from "./receiving.ts";

/** How many versions beside the bases are searched for files that can stay where they are. */
const MAX_SEARCHED = 4;

/** The files of the sender's frames that none of these ancestors has. */
export async function newFrameFiles(
  version: Opened,
  bases: readonly Opened[],
): Promise<SentFile[]> {
  const namesIn = (segments: readonly Segment[]) => segments.flatMap(allFilesOf).map((f) => f.name);
  const appended = bases.length === 1 && bases[0] && (await version.appendedTo(bases[0]));
  const names = new Set(namesIn(appended || (await version.allSegments())));
  for (const base of appended ? [] : bases) {
    for (const name of namesIn(await base.allSegments())) names.delete(name);
  }
  return [...names].map((name) => ({ path: framesFilePath(version.group, name) }));
}

async function layersOf(version: Opened, segments?: readonly Segment[]): Promise<Layer[][]> {
  const table = await version.frames();
  const layers: Layer[][] = [];
  for (const segment of segments ?? (await version.allSegments())) {
    layers.push(await layersIn(table, segment));
  }
  return layers;
}

/** Writes the frames of an arrival: the sender's segments, in the files and columns of this side. */
class FramesReceiver {
  readonly #receiving: Receiving;
  readonly #table: TableHandle;
  readonly #mapping: ColumnMapping;
  /** For the sender's layers, those of a version here that can serve as they are. */
  readonly #kept = new Map<Layer, Layer>();
  readonly #keptNames = new Set<string>();

  constructor(receiving: Receiving, table: TableHandle, mapping: ColumnMapping) {
    this.#receiving = receiving;
    this.#table = table;
    this.#mapping = mapping;
  }

  #pathOf({ file }: Layer): string {
    return framesFilePath(this.#receiving.version.group, file.name);
  }

  #mapped(names: readonly string[]): string[] {
    return names.map((name) => this.#mapping.get(name) ?? name);
  }

  async #keep(layer: Layer, ours: Layer | undefined, holder: Opened): Promise<void> {
    if (!ours || this.#kept.has(layer) || this.#keptNames.has(ours.file.name)) return;
    const names = new Set(this.#mapped(layer.columns));
    const stored = await storedColumns(this.#table, ours.file);
    const readsAlike = stored.every(
      ({ id, name }) => names.has(name) && findColumn(this.#table.schema, name)?.id === id,
    );
    if (!readsAlike || stored.length !== names.size) return;
    this.#kept.set(layer, ours);
    this.#keptNames.add(ours.file.name);
    this.#receiving.attempt.reused.set(holder.version.id, holder.version);
  }

  /** Finds the files that the version shares with a base that both sides hold. No checksum is needed. */
  async keepFromBases(layers: readonly Layer[], mappings: readonly ColumnMapping[]) {
    const byName = new Map(layers.map((layer) => [layer.file.name, layer]));
    for (const [at, { ours, theirs }] of this.#receiving.bases.entries()) {
      if (!theirs) continue;
      const [here, there] = [await layersOf(ours), await layersOf(theirs)];
      for (const [index, segment] of here.length === there.length ? there.entries() : []) {
        const pairs = pairLayers(segment, here[index] ?? [], mappings[at] ?? new Map());
        for (const [{ file, columns }, held] of pairs) {
          const layer = byName.get(file.name);
          const same = columns.every((name) => this.#mapping.get(name) === mappings[at]?.get(name));
          if (layer && same) await this.#keep(layer, held, ours);
        }
      }
    }
  }

  /** Finds by their checksums the files that other versions here list, as after a `revert`. */
  async keepTwins(layers: readonly Layer[]): Promise<void> {
    const { attempt, bases, supply, ours, mayUse } = this.#receiving;
    const twinsOf = (layer: Layer) =>
      supply
        .twinsOf(this.#pathOf(layer))
        .filter(({ path }) => path === framesFilePath(attempt.tables, baseName(path)));
    const left = () =>
      layers.filter(
        (one) =>
          !this.#kept.has(one) && !needsRewrite(one, this.#mapping) && twinsOf(one).length > 0,
      );
    const ledger = await attempt.tables.versions.refresh();
    const unpaired = bases.flatMap((base) => (base.theirs ? [] : base.ours.version));
    const tried = new Set(bases.flatMap(({ theirs }) => theirs?.version.id ?? []));
    for (let count = 0; count < MAX_SEARCHED; count++) {
      const wanted = left();
      const writers = new Set(wanted.flatMap(twinsOf).map(({ versionId }) => versionId));
      const likely = newestFirst(ledger).filter(({ id }) => writers.has(id));
      const next = [...unpaired, ...likely, ...headsOf(ledger).values()].find(
        ({ id }) => !tried.has(id) && mayUse(id),
      );
      if (wanted.length === 0 || !next) return;
      tried.add(next.id);
      const holder = await ifSound(ours.open(next));
      const held = holder && (await ifSound(layersOf(holder)));
      if (!held) continue;
      const byName = new Map(held.flat().map((layer) => [layer.file.name, layer]));
      for (const layer of wanted) {
        for (const { path } of twinsOf(layer))
          await this.#keep(layer, byName.get(baseName(path)), holder);
      }
    }
  }

  /** Its values are read through their checksums. */
  async #rewrite({ file, segment }: Layer): Promise<DataFile> {
    const from = await this.#receiving.version.checkedFrames();
    const stored = await storedColumns(from, file);
    const names = this.#mapped(stored.map(({ name }) => name));
    const columns = names.map((name) => columnNamed(this.#table.schema, name));
    const chunks = readFileChunks(from, entryOf(segment, file), stored);
    return writeOneFile(this.#table, bucketOfSegment(segment), columns, chunks);
  }

  async #bring(layer: Layer): Promise<DataFile> {
    if (needsRewrite(layer, this.#mapping)) return this.#rewrite(layer);
    const { attempt, files } = this.#receiving;
    const { file, columns } = layer;
    const extension = /(\.vector)?\.[^.]+$/.exec(file.name)?.[0] ?? "";
    const path = await files.bring(this.#pathOf(layer), ({ id }, name) =>
      framesFilePath(attempt.tables, `${id}-${name}${extension}`),
    );
    // Readers find a file's columns by their names in the schema that its entry gives.
    return {
      ...file,
      name: baseName(path),
      schemaId: this.#table.schema.id,
      writeColumns: this.#mapped(columns),
      valueStatsColumns: this.#mapped(file.valueStatsColumns ?? columns),
    };
  }

  async survey(layers: readonly Layer[]): Promise<void> {
    const lacking = layers.filter((layer) => !this.#kept.has(layer));
    await this.#receiving.supply.survey(lacking.map((layer) => ({ path: this.#pathOf(layer) })));
  }

  async write(segments: readonly Layer[][]): Promise<Segment[]> {
    const fresh = new Map<Layer, DataFile>();
    const lacking = segments.flat().filter((layer) => !this.#kept.has(layer));
    // The largest first, so that none is left to travel alone at the end.
    lacking.sort((a, b) => b.file.size - a.file.size);
    await forEachConcurrently(lacking, FILES_AT_ONCE, async (layer) => {
      fresh.set(layer, await this.#bring(layer));
    });
    return segments.flatMap((layers) =>
      layers[0] ? rebuildSegment(layers[0].segment, layers, this.#kept, fresh) : [],
    );
  }
}

/**
 * Reads the sender's manifests, and defines the frames table for them. `write` then brings the
 * files, and needs nothing of the sender that a `drop` of this one version would take.
 */
export async function planFrames(receiving: Receiving) {
  const { attempt, version, bases, columnNames } = receiving;
  const { schema } = await version.frames();
  const listed = (one: Opened) => columnNames.inFrames(one.columns);
  const mappings = bases.map(({ ours, theirs }) =>
    pairColumns(theirs ? listed(theirs) : [], listed(ours)),
  );
  const existing = [
    await latestSchema(tableOf(attempt.tables)),
    (await attempt.parent?.frames())?.schema,
  ];
  const mappingFor = (layers: readonly Layer[][]) => {
    const names = new Set([...listed(version), ...layers.flat().flatMap(({ columns }) => columns)]);
    return mapColumns(
      [...names],
      schema,
      existing.filter((one) => one !== undefined),
      mappings,
    );
  };

  const only = bases.length === 1 ? bases[0]?.theirs : undefined;
  const appended = only && (await version.appendedTo(only));
  const added = appended && (await layersOf(version, appended));
  const appends = added !== undefined && keepsColumns(mappings[0] ?? new Map(), mappingFor(added));
  const segments = appends ? added : await layersOf(version);
  const mapping = mappingFor(segments);
  const columns = schema.columns.flatMap((column) => {
    const name = mapping.get(column.name);
    return name === undefined
      ? []
      : { ...column, name, isVideo: storageOf(schema, column) === "video" };
  });
  const table = await defineFrames(attempt, {
    schema: new Schema(columns.map(arrowField)),
    videoColumns: columns.flatMap(({ name, isVideo }) => (isVideo ? name : [])),
  });
  const receiver = new FramesReceiver(receiving, table, mapping);
  const layers = segments.flat();
  if (!appends) await receiver.keepFromBases(layers, mappings);
  await receiver.survey(layers);
  if (!appends) await receiver.keepTwins(layers);
  const write = async (): Promise<FramesChange> => {
    const written = await receiver.write(segments);
    return appends ? { append: written } : { segments: written };
  };
  return { mapping, write };
}
