import { library } from "../../tsup.base.ts";

export default library({
  index: "src/index.ts",
  memory: "src/memory.ts",
  node: "src/node.ts",
  zstd: "src/zstd.ts",
});
