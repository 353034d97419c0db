import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import type { Overview } from "../../messages.ts";
import { withdrawUndo } from "../parts/toast.tsx";
import { MarkedBar } from "./marked-bar.tsx";
import { ReviewPanel } from "./panel.tsx";
import { useVersionData, type VersionData } from "./version-data.ts";

/** A version's list or one of its episodes, beside what the reviewer has noted. Neither covers the other. */
export function Workspace(props: {
  overview: Overview;
  children(data: VersionData): ComponentChildren;
}) {
  const data = useVersionData(props.overview);
  // An Undo must not outlast the version that it is about.
  useEffect(() => withdrawUndo, []);
  return (
    <div class="workspace">
      <div class="content">{props.children(data)}</div>
      {props.overview.editable ? <ReviewPanel data={data} /> : <MarkedBar data={data} />}
    </div>
  );
}
