import { forEachConcurrently } from "../concurrent.ts";
import { rangeHeader } from "../remote/range.ts";
import { encodePath } from "../remote/url-path.ts";
import { fileNotFound } from "../store.ts";
import type { S3Client } from "./client.ts";
import { headObject } from "./head.ts";
import { MAX_PARTS, MultipartUpload } from "./multipart.ts";

const MAX_SINGLE_COPY = 5 * 2 ** 30;
/** No bytes pass through the client, so a copied part can be much larger than an uploaded one. */
const COPY_PART_FACTOR = 16;

/** Copies on the server: in one request, or for a large object in parallel parts. */
export async function copyObject(client: S3Client, from: string, to: string): Promise<void> {
  const { bucket, partSize, concurrency } = client.settings;
  const head = await headObject(client, from);
  if (!head) throw fileNotFound(client.uri(from));
  if (from === to) return;
  const headers = {
    "x-amz-copy-source": `/${bucket}/${encodePath(from)}`,
    // Parts must not come from two different objects.
    ...(head.etag && { "x-amz-copy-source-if-match": head.etag }),
  };
  const wanted = Math.max(partSize * COPY_PART_FACTOR, Math.ceil(head.size / MAX_PARTS));
  const step = Math.min(wanted, MAX_SINGLE_COPY);
  if (head.size <= step) {
    await client.send({ method: "PUT", key: to, headers, result: "CopyObjectResult" });
    return;
  }
  const upload = await MultipartUpload.start(client, to);
  try {
    const parts = Array.from({ length: Math.ceil(head.size / step) }, (_, i) => i);
    await forEachConcurrently(parts, concurrency, (i) => {
      const range = rangeHeader(i * step, Math.min(step, head.size - i * step));
      return upload.copyPart(i + 1, { ...headers, "x-amz-copy-source-range": range });
    });
    await upload.complete();
  } catch (error) {
    await upload.abort();
    throw error;
  }
}
