import { once } from "node:events";
import { hasCode } from "@reelhouse/io";
import { type Command, InvalidArgumentError } from "commander";
import { withExamples } from "../invocation.ts";
import { REF, withWarehouse } from "./dataset-command.ts";

/** A steady port keeps bookmarks working, and the marks that a browser stores for an origin. */
const USUAL_PORT = 7335;

function portNumber(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) <= 0xffff) return Number(text);
  throw new InvalidArgumentError("Give a port up to 65535, or 0 for any that is free.");
}

export function addViewCommand(program: Command): void {
  const command = program
    .command("view")
    .description("browse datasets, versions and episodes in a web page, until Ctrl-C")
    .argument("[ref]", `where to start: ${REF}`)
    .option(
      "--port <n>",
      `on 127.0.0.1 (default: ${USUAL_PORT}, or any if it is taken)`,
      portNumber,
    )
    .option("--edit", "let the page label, trim, relabel and delete, and publish that")
    .action((ref: string | undefined, { port, edit }: { port?: number; edit?: true }) =>
      withWarehouse(command, async (warehouse, { signal, print }) => {
        // A wrong ref or an unreachable bucket is reported here, not first in the browser.
        await (ref === undefined ? warehouse.list() : warehouse.log(ref));
        const { startViewer } = await import("@reelhouse/viewer");
        const viewer = await startViewer(warehouse, { port: port ?? USUAL_PORT, edit }).catch(
          (error) => {
            const taken = hasCode(error, "PORT_IN_USE");
            if (taken && port === undefined) return startViewer(warehouse, { edit });
            throw error;
          },
        );
        const url = viewer.urlOf((ref ?? "").split("@").map(encodeURIComponent).join("@"));
        print({ url, warehouse: warehouse.location }, () => [
          `viewing ${warehouse.location}, ${edit ? "with editing" : "read-only"}; Ctrl-C stops`,
          url,
        ]);
        if (!signal.aborted) await once(signal, "abort");
        await viewer.close();
      }),
    );
  withExamples(
    command,
    "view",
    "view pick-place@3",
    "view pick-place --edit",
    "view --warehouse s3://robots/lab --port 8000",
  );
}
