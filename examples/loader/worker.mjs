// Decodes the batches that batches.mjs sends, one at a time, with decoders of its own.
import { on } from "node:events";
import { parentPort } from "node:worker_threads";
import { createCollator } from "@reelhouse/media/node";

if (!parentPort) throw new Error("worker.mjs runs in a worker thread");
const requests = on(parentPort, "message");
const collator = await createCollator({ maxOpenVideos: 16 });

for await (const [cameras] of requests) {
  if (cameras === null) break;
  const batches = [];
  for (const descriptors of cameras) batches.push(await collator.collate(descriptors));
  parentPort.postMessage(
    batches,
    batches.map(({ data }) => data.buffer),
  );
}
await collator.close();
