import { mapConcurrently } from "@reelhouse/io";
import { Field, type RecordBatch, type Schema, Utf8 } from "apache-arrow";
import type { Column } from "../../spec/schema/data-type.ts";
import { columnNamed, findColumn, type TableSchema } from "../../spec/schema/schema.ts";
import { schemaOf } from "../../spec/schema/schema-files.ts";
import { newFileName, type TableHandle } from "../../spec/table/handle.ts";
import { partPath, VERSION_ID } from "../layout.ts";
import type { PartRecord, StoredObject } from "../ledger/contents.ts";
import { schemaDigest } from "../metadata/digests.ts";
import { storedSchema, writeBatches } from "../metadata/row-files.ts";
import type { PartSource, WrittenPartition } from "../pending.ts";
import { StoredPart } from "../read/stored-part.ts";
import { type Attempt, misuse, provideTable } from "./attempt.ts";

/**
 * Writes one version's partition of a companion table. The files leave `version_id` out, and
 * readers take it from the partition: that is what lets a later version link them.
 */
export class PartitionWriter {
  readonly #attempt: Attempt;
  readonly #companion: string;
  readonly #table: TableHandle;
  readonly #columns: readonly Column[];
  readonly #parts: PartRecord[] = [];
  readonly #links: { readonly part: StoredPart; readonly to: string }[] = [];

  private constructor(attempt: Attempt, companion: string, table: TableHandle, schema: Schema) {
    this.#attempt = attempt;
    this.#companion = companion;
    this.#table = table;
    this.#columns = schema.fields.map(({ name }) => columnNamed(table.schema, name));
  }

  static async open(attempt: Attempt, companion: string, schema: Schema): Promise<PartitionWriter> {
    if (schema.fields.length === 0) throw misuse(`the partition of ${companion} has no columns`);
    const table = await provideTable(attempt, companion, {
      fields: [new Field(VERSION_ID, new Utf8(), false), ...schema.fields],
      partitionKeys: [VERSION_ID],
      options: new Map(),
    });
    return new PartitionWriter(attempt, companion, table, schema);
  }

  #nextFile() {
    const name = `${newFileName(this.#table, "data")}.parquet`;
    const { tables, versionId } = this.#attempt;
    return { name, path: partPath(tables, this.#companion, versionId, name) };
  }

  async add(source: PartSource): Promise<void> {
    if (source instanceof StoredPart) return this.link(source);
    if ("sha256" in source) throw misuse("a part to link must come from an opened version");
    return this.write(source);
  }

  async write(
    batches: Iterable<RecordBatch> | AsyncIterable<RecordBatch>,
    objects: readonly StoredObject[] = [],
  ): Promise<void> {
    const { store, schema } = this.#table;
    const { name, path } = this.#nextFile();
    const sink = await store.create(path);
    const rowCount = await writeBatches(sink, storedSchema(this.#columns), batches);
    const checksum = this.#attempt.own.checksums.get(path);
    if (rowCount === 0 || !checksum) return store.delete(path);
    const { size, sha256, blocks } = checksum;
    this.#parts.push({ name, size, sha256, blocks, rowCount, schemaId: schema.id, objects });
  }

  async link(part: StoredPart): Promise<void> {
    const table = this.#table;
    if (!part.uri.startsWith(`${table.store.uri(table.path)}/`)) {
      throw misuse(`a part of another table cannot be linked into ${table.path}`, "copy its rows");
    }
    const written = await schemaOf(table, part.record.schemaId);
    // We find a file's columns by name and Paimon by field id, and the two must agree.
    const moved = this.#columns.some(
      ({ name, id }) => (findColumn(written, name)?.id ?? id) !== id,
    );
    if (moved || !this.hasTypesOf(written)) {
      return this.write(part.read(), part.record.objects);
    }
    const { name, path } = this.#nextFile();
    this.#parts.push({ ...part.record, name });
    this.#links.push({ part, to: path });
  }

  /** Whether files that were written under `schema` have the partition's types, and so can be included. */
  hasTypesOf(schema: TableSchema): boolean {
    return this.#columns.every(
      ({ name, type }) => (findColumn(schema, name)?.type ?? type).kind === type.kind,
    );
  }

  /** Adds a file that is in the partition's folder already, and has no column but the partition's. */
  include(part: Omit<PartRecord, "schemaId">): void {
    this.#parts.push({ ...part, schemaId: this.#table.schema.id });
  }

  async finish(): Promise<WrittenPartition> {
    await mapConcurrently(this.#links, ({ part: { path, record }, to }) =>
      this.#attempt.own.link(path, to, { ...record, videos: [] }),
    );
    const { schema } = this.#table;
    const record = {
      companion: this.#companion,
      schemaId: schema.id,
      schemaDigest: schemaDigest(schema),
      fieldIds: this.#columns.map(({ id }) => id),
      parts: this.#parts,
    };
    return { table: this.#table, record };
  }
}
