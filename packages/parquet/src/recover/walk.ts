import type { ByteSource } from "@reelhouse/io";
import { MAGIC } from "../format/footer.ts";
import { isEmptyPage, type PageHeader } from "../format/page.ts";
import { PageStream } from "../format/page-stream.ts";
import { asMalformed, Malformed, ThriftReader } from "../format/thrift.ts";

/** Where and why recovery stopped. */
export interface RecoveryStop {
  /** The first byte that no recovered row group covers. */
  readonly offset: number;
  /**
   * - `end`: the file ends with a whole row group.
   * - `footer`: the footer, or a part of it, follows the last row group. No row is lost.
   * - `torn`: the file ends inside a row group.
   * - `damaged`: what follows is not pages, or not pages of this schema.
   * - `ambiguous`: the pages can be dealt out to the columns in more than one way.
   */
  readonly reason: "end" | "footer" | "torn" | "damaged" | "ambiguous";
  readonly message: string;
}

export interface FoundPage {
  readonly header: PageHeader;
  readonly start: number;
  readonly end: number;
  /** Whether something other than a page follows, which proves that its column chunk is over. */
  endsChunk: boolean;
}

export interface Walk {
  readonly pages: FoundPage[];
  stop: RecoveryStop;
}

export const BLOCK_BYTES = 1 << 20;

// Compact Thrift starts a field with its distance from the last field's id, and its type.
const [NEXT_I32, NEXT_LIST, NEXT_STRUCT, SECOND_I64] = [0x15, 0x19, 0x1c, 0x26];
const [BOOL_ITEMS, STRUCT_ITEMS] = [[1, 2], 12];

/** Lists the whole pages of a file, from its start up to the first thing that is not one. */
export async function walkPages(source: ByteSource): Promise<Walk> {
  const stream = new PageStream(source, MAGIC.length, source.size, BLOCK_BYTES);
  const pages: FoundPage[] = [];
  const stopAt = (offset: number, reason: RecoveryStop["reason"], message: string): Walk => ({
    pages,
    stop: { offset, reason, message },
  });
  let lastByte: number | undefined;
  while (!stream.done) {
    const start = stream.position;
    const last = pages.at(-1);
    let lead: number | undefined;
    try {
      const filler = await stream.peek((bytes) => {
        lead = bytes[0];
        return fillerAt(bytes);
      });
      if (filler === "footer") return stopAt(start, "footer", "the footer begins there");
      if (filler > 0) {
        if (last) last.endsChunk = true;
        stream.skip(filler);
        continue;
      }
      const { header, bytes } = await stream.next();
      if (!isEmptyPage(header))
        pages.push({ header, start, end: stream.position, endsChunk: false });
      lastByte = bytes.at(-1);
    } catch (error) {
      const { truncated, message } = asMalformed(error);
      if (truncated) return stopAt(start, "torn", "the file ends inside a page");
      // Damage may have begun inside the page before. Zeros did not, if it ends in another byte.
      const cleared = last?.endsChunk || last?.header.crc !== undefined || (lead === 0 && lastByte);
      if (!cleared) pages.pop();
      return stopAt(start, "damaged", `there is no sound page at byte ${start}: ${message}`);
    }
  }
  if (source.size < MAGIC.length) return stopAt(0, "torn", "the file ends before its first page");
  return stopAt(source.size, "end", "the file ends after a whole row group");
}

/** Recognises what writers put between and after pages: its size, or 0 for a page. */
function fillerAt(bytes: Uint8Array): number | "footer" {
  const need = (at: number): number => {
    const byte = bytes[at];
    if (byte === undefined) throw new Malformed("it ends early", true);
    return byte;
  };
  const lead = need(0);
  // The page indexes, which come just before the footer, start with a list.
  if (lead === NEXT_LIST && [...BOOL_ITEMS, STRUCT_ITEMS].includes(need(1) & 15)) return "footer";
  if (lead !== NEXT_I32 && lead !== SECOND_I64) throw new Malformed("it is no page header");
  let second = 2;
  while (need(second - 1) >= 0x80 && second <= 10) second++;
  const follower = need(second);
  if (lead === NEXT_I32 && follower === NEXT_I32) return 0;
  if (lead === NEXT_I32 && follower === NEXT_LIST && (need(second + 1) & 15) === STRUCT_ITEMS) {
    return "footer";
  }
  if (follower !== NEXT_LIST && follower !== NEXT_STRUCT)
    throw new Malformed("it is no page header");
  // Older Arrow writers follow each chunk with its metadata; some follow groups with Bloom filters.
  const bloom = lead === NEXT_I32 && follower === NEXT_STRUCT;
  const input = new ThriftReader(bytes);
  let bitset = 0;
  input.struct((id) => {
    if (bloom && id === 1) bitset = input.count();
  });
  need(input.position + bitset - 1);
  return input.position + bitset;
}
