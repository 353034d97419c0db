import { byteSize, counted } from "@reelhouse/io/words";
import { useRef } from "preact/hooks";
import type { LogEntry, Version } from "../../messages.ts";
import { apiOf, pathOf, refOf } from "../address.ts";
import { capitalised, dateTime } from "../format.ts";
import { useLive, useLoad, useSeen } from "../load.ts";
import { useKeptScroll, usePaged, useWidth } from "../parts/place.tsx";
import { Pending } from "../parts/states.tsx";
import { Facts, Labels, summaryOf, Tabs } from "../parts/version.tsx";

/** A narrow page has taller rows, in which the text wraps. */
const [WIDE_ROW, NARROW_ROW, NARROW] = [68, 112, 720];
const LANE = 16;
const MAX_LANES = 6;

/** A lane for each branch, and a line from each version to each of its parents. */
function graphOf(log: readonly LogEntry[], rows: number, height: number) {
  const branches = [...new Set(["main", ...log.map(({ branch }) => branch)])];
  const points = log.map(({ id, parentId, follows, secondParentId, branch }, row) => {
    const lane = Math.min(branches.indexOf(branch), MAX_LANES - 1);
    return {
      id,
      parentId,
      follows,
      secondParentId,
      lane,
      x: 24 + lane * LANE,
      y: (row + 0.5) * height,
    };
  });
  const byId = new Map(points.map((point) => [point.id, point]));
  const shown = points.slice(0, rows);
  const width = 28 + Math.min(branches.length, MAX_LANES) * LANE;
  const lines = shown.map(({ id, parentId, follows, lane, x, y }) => {
    const to = byId.get(follows ?? "");
    const d =
      to && `M${x} ${y}V${to.y - 34}C${x} ${to.y - 10} ${to.x} ${to.y - 20} ${to.x} ${to.y}`;
    return d && <path key={id} class={`lane-${lane} ${follows === parentId ? "" : "gap"}`} d={d} />;
  });
  const merges = shown.map(({ id, secondParentId, x, y }) => {
    const to = byId.get(secondParentId ?? "");
    const d = to && `M${x} ${y}C${x} ${y + 20} ${to.x} ${y + 10} ${to.x} ${y + 34}V${to.y}`;
    return d && <path key={id} class={`lane-${to.lane}`} d={d} />;
  });
  const picture = (
    <svg class="graph" width={width} height={rows * height} aria-hidden="true">
      {lines}
      {merges}
      {shown.map(({ id, lane, x, y }) => (
        <circle key={id} class={`lane-${lane}`} cx={x} cy={y} r={4.5} />
      ))}
    </svg>
  );
  return { width, picture };
}

function Bytes({ version }: { version: Version }) {
  const box = useRef<HTMLDivElement>(null);
  const address = useSeen(box) ? apiOf("bytes", version) : undefined;
  const { value, failure } = useLoad<{ added: number; total: number }>(address);
  return (
    <div class="figure bytes" ref={box} title={failure?.message}>
      <span>{value ? `+${byteSize(value.added)}` : failure ? "size unknown" : "…"}</span>
      <small>{value && `of ${byteSize(value.total)}`}</small>
    </div>
  );
}

interface EntryProps {
  version: Version;
  parent: Version | undefined;
  secondParent: Version | undefined;
  isHead: boolean;
}

function Entry({ version, parent, secondParent, isHead }: EntryProps) {
  const isDirect = parent?.id === version.parentId;
  const parents = [isDirect ? parent : undefined, secondParent].map((one) =>
    one ? `@${one.sequence}` : "a dropped version",
  );
  const { sequence, message, change, publishedAt, totalEpisodes, totalFrames } = version;
  return (
    <>
      <span class="sequence">@{sequence}</span>
      <div class="story">
        <div>
          <a class="one-line" href={pathOf(refOf(version))} title={summaryOf(version)}>
            {summaryOf(version)}
          </a>
          <Labels version={version} branch={isHead} />
        </div>
        <Facts
          items={[
            dateTime(publishedAt),
            message && capitalised(change),
            version.secondParentId
              ? `Parents ${parents.join(" and ")}`
              : !isDirect && "Follows a dropped version",
          ]}
        />
      </div>
      <div class="figure totals">
        <span>{counted(totalEpisodes, "episode")}</span>
        <small>{counted(totalFrames, "frame")}</small>
      </div>
      <Bytes key={parent?.id} version={version} />
      <div class="compare">
        {parent && (
          <a class="button" href={pathOf(refOf(version), "diff", refOf(parent))}>
            Changes
          </a>
        )}
      </div>
    </>
  );
}

export function HistoryView({ dataset }: { dataset: string }) {
  const load = useLive<LogEntry[]>(pathOf("-", "api", "log", dataset));
  const log = load.value ?? [];
  const [shown, more] = usePaged("versions", log, 100);
  const page = useRef<HTMLDivElement>(null);
  const height = useWidth(page, log.length > 0) < NARROW ? NARROW_ROW : WIDE_ROW;
  useKeptScroll(log.length > 0);
  const heads = new Map(log.toReversed().map((version) => [version.branch, version]));
  const head = heads.get("main") ?? log[0];
  if (!head) return <Pending load={load} />;
  const byId = new Map(log.map((version) => [version.id, version]));
  const parentOf = ({ follows = "" }: LogEntry) => byId.get(follows);
  const graph = graphOf(log, shown.length, height);
  const branches = heads.size === 1 ? "1 branch" : `${heads.size} branches`;
  return (
    <div class="page" ref={page}>
      <header class="heading">
        <div class="title">
          <h1>{dataset}</h1>
        </div>
        <Facts items={[counted(log.length, "version"), branches]} />
        <Tabs version={head} parent={parentOf(head)?.sequence} current="History" />
      </header>
      <div class="card history">
        {graph.picture}
        <ol>
          {shown.map((version) => (
            <li key={version.id} style={{ height: `${height}px`, paddingLeft: `${graph.width}px` }}>
              <Entry
                version={version}
                parent={parentOf(version)}
                secondParent={byId.get(version.secondParentId ?? "")}
                isHead={heads.get(version.branch) === version}
              />
            </li>
          ))}
        </ol>
      </div>
      {more}
    </div>
  );
}
