import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir, totalmem } from "node:os";
import { join } from "node:path";
import type { DuckDBConnection, DuckDBPreparedStatement, DuckDBResult } from "@duckdb/node-api";
import { makeBatch } from "@reelhouse/arrow";
import { InvalidInputError, Permits, UnsupportedError } from "@reelhouse/io";
import { videoKeys } from "@reelhouse/lerobot-folder/model";
import { Field, type RecordBatch, Schema } from "apache-arrow";
import type { OpenedVersion } from "../version/opened.ts";
import { auditTable } from "./audit.ts";
import { type DuckDb, loadDuckDb } from "./duckdb.ts";
import { notAQuery, type Surroundings, sqlError } from "./errors.ts";
import type { Feed } from "./feed.ts";
import { refuseInfinity } from "./infinity.ts";
import { readVector, resultType } from "./read-vector.ts";
import { scoreTables } from "./scores.ts";
import { tablesOf } from "./tables.ts";
import { distinctNames } from "./types.ts";
import { defineView } from "./view.ts";

// A running query holds one of Node's pool threads while it waits for reads that need another.
const POOL_THREADS = Number(process.env.UV_THREADPOOL_SIZE) || 4;
const running = new Permits(Math.max(1, Math.floor(POOL_THREADS / 2)));

function settings(spillFolder: string): Record<string, string> {
  const memory = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
  return {
    temp_directory: spillFolder,
    memory_limit: `${Math.ceil(memory / 4e6)}MB`,
    autoinstall_known_extensions: "false",
    autoload_known_extensions: "false",
    allow_community_extensions: "false",
    enable_external_access: "false",
    lock_configuration: "true",
  };
}

export interface Statement {
  readonly schema: Schema;
  rows(): AsyncGenerator<RecordBatch>;
}

/** An empty database in memory that sees one version's tables, and nothing else. Close it. */
export class Session {
  readonly #duck: DuckDb;
  readonly #version: OpenedVersion;
  #surroundings: Surroundings;
  readonly #signal: AbortSignal | undefined;
  readonly #feeds: Feed[] = [];
  readonly #undo: (() => unknown)[] = [];
  #readFailure: unknown;
  #connection: DuckDBConnection | undefined;

  /** `text` is what the user wrote, for the hints. */
  constructor(version: OpenedVersion, text: string, signal?: AbortSignal) {
    if (POOL_THREADS < 2) {
      throw new UnsupportedError("SQL_NEEDS_THREADS", "SQL needs two of Node's pool threads", {
        hint: "unset UV_THREADPOOL_SIZE, or raise it",
      });
    }
    // DuckDB would ignore the rest.
    if (text.includes("\0")) {
      throw new InvalidInputError("SQL_INVALID", "the SQL holds a NUL character", {
        hint: "write it as chr(0)",
      });
    }
    this.#duck = loadDuckDb();
    this.#version = version;
    const tables = [...tablesOf(version), auditTable(version, signal)];
    this.#surroundings = { text, tables, videos: videoKeys(version.info) };
    this.#signal = signal;
  }

  async #connect(): Promise<DuckDBConnection> {
    if (this.#connection) return this.#connection;
    const tables = [...this.#surroundings.tables, ...(await scoreTables(this.#version))];
    this.#surroundings = { ...this.#surroundings, tables };
    const folder = await mkdtemp(join(tmpdir(), "reelhouse-sql-"));
    this.#undo.push(() => rm(folder, { recursive: true, force: true, maxRetries: 5 }));
    const instance = await this.#duck.api.DuckDBInstance.create(":memory:", settings(folder));
    this.#undo.push(() => instance.closeSync());
    const connection = await instance.connect();
    this.#undo.push(() => connection.closeSync());
    const views = this.#surroundings.tables.map((table) =>
      defineView(this.#duck, connection, table, {
        started: (feed) => this.#feeds.push(feed),
        failed: (error) => {
          this.#readFailure ??= error;
        },
      }),
    );
    await connection.run(views.join(";"));
    this.#connection = connection;
    return connection;
  }

  /** One call of DuckDB, which the signal interrupts and whose failure is put in our terms. */
  async #call<T>(work: (connection: DuckDBConnection) => Promise<T>): Promise<T> {
    const connection = await this.#connect();
    await running.acquire();
    // An interrupt is lost if it comes just before the work starts, so it is repeated.
    let timer: NodeJS.Timeout | undefined;
    const interrupt = () => {
      timer = setInterval(() => connection.interrupt(), 10);
    };
    this.#signal?.addEventListener("abort", interrupt);
    try {
      this.#signal?.throwIfAborted();
      const result = await work(connection);
      if (this.#readFailure) throw this.#readFailure;
      return result;
    } catch (error) {
      this.#signal?.throwIfAborted();
      throw this.#readFailure ?? sqlError(error, this.#surroundings);
    } finally {
      this.#signal?.removeEventListener("abort", interrupt);
      clearInterval(timer);
      running.release();
    }
  }

  /** Refuses what does not parse as exactly one statement. */
  parse(sql: string) {
    return this.#call(async (connection) => {
      const statements = await connection.extractStatements(sql).catch((error: Error) => {
        throw / Error: /.test(error.message) ? error : notAQuery("the query is empty");
      });
      if (statements.count === 1) return statements;
      throw notAQuery(`the query has ${statements.count} statements`);
    });
  }

  /** Checks a query against the tables. It reads no rows. */
  async prepare(sql: string): Promise<Statement> {
    const statements = await this.parse(sql);
    const prepared = await this.#call(() => statements.prepare(0));
    const { StatementType } = this.#duck.api;
    const { statementType, parameterCount, columnCount } = prepared;
    if (statementType === StatementType.MULTI) {
      throw notAQuery("a PIVOT must list its values, as in ON task_index IN (0, 1)");
    }
    if (statementType !== StatementType.SELECT && statementType !== StatementType.EXPLAIN) {
      throw notAQuery(`${StatementType[statementType] ?? "this"} is not a query`);
    }
    if (parameterCount > 0) throw notAQuery("a query cannot have parameters, such as ? or $1");
    const names = Array.from({ length: columnCount }, (_, at) => prepared.columnName(at));
    const fields = distinctNames(names).map(
      (name, at) => new Field(name, resultType(this.#duck, prepared.columnType(at)), true),
    );
    const schema = new Schema(fields);
    return { schema, rows: () => this.#rows(prepared, schema) };
  }

  async *#rows(prepared: DuckDBPreparedStatement, schema: Schema): AsyncGenerator<RecordBatch> {
    const result = await this.#call(() => prepared.stream());
    this.#undo.push(() => this.#stop(result));
    for (;;) {
      const next = await this.#call(() => result.fetchChunk());
      if (!next?.rowCount) return;
      const columns = schema.fields.map(({ name, type }, at) => {
        const vector = this.#duck.c.data_chunk_get_vector(next.chunk, at);
        const column = readVector(this.#duck, vector, next.rowCount, type);
        refuseInfinity(column, name);
        return column;
      });
      const batch = makeBatch(schema, columns, next.rowCount);
      // The garbage collector does not know how much memory a chunk holds.
      next.reset();
      yield batch;
    }
  }

  /** Closing a running query would block this thread on DuckDB's, which may be calling this one. */
  async #stop(result: DuckDBResult): Promise<void> {
    const next = () => {
      this.#connection?.interrupt();
      return result.fetchChunk().catch(() => null);
    };
    while ((await next())?.rowCount);
    result.closeSync();
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.#feeds.map((feed) => feed.close()));
    for (const undo of this.#undo.splice(0).reverse()) await undo();
  }
}
