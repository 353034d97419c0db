// Exports one folder to another, and prints any error. With `die`, it kills itself halfway.
import { ReelhouseError } from "@reelhouse/io";
import { FileStore } from "@reelhouse/io/node";
import { writeFolder } from "../../src/export/write-folder.ts";
import { openFolder } from "../../src/folder/open.ts";

const [source = "", target = "", die] = process.argv.slice(2);
const { recording } = await openFolder(new FileStore(source));
await writeFolder(recording, target, {
  onProgress({ phase }) {
    if (die && phase === "writing rows") process.kill(process.pid, "SIGKILL");
  },
}).catch((error: unknown) => {
  console.log(error instanceof ReelhouseError ? `${error.code} ${error.file}` : error);
});
