import { once } from "node:events";
import { openWarehouse } from "@reelhouse/lerobot";

// One writer of the `writers` benchmark. It reports when it is ready, and then each append's attempts.
const [location = "", dataset = "", first = "", ...folders] = process.argv.slice(2);
const warehouse = await openWarehouse(location);

// Every writer offers the first folder, which loads its code. Only one of them publishes it.
await warehouse.append(first, dataset);
const started = once(process, "message");
process.send?.([]);
await started;

const attempts: number[] = [];
for (const folder of folders)
  attempts.push((await warehouse.append(folder, dataset)).attempts ?? 0);
process.send?.(attempts);
