import { library } from "../../tsup.base.ts";

export default library({
  index: "src/index.ts",
  formats: "src/formats/index.ts",
  conformance: "src/formats/conformance/index.ts",
  files: "src/formats/files/index.ts",
  versions: "src/versions/index.ts",
  internal: "src/internal.ts",
});
