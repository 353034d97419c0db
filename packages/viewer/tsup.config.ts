import { library } from "../../tsup.base.ts";
import { inlinePage } from "./inline-page.ts";

export default { ...library({ index: "src/index.ts" }), esbuildPlugins: [inlinePage] };
