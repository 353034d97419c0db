import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { EpisodeRows, Flag } from "../../messages.ts";
import { leaveField } from "../keys.ts";
import { Icon } from "../parts/icon.tsx";
import { Notice } from "../parts/states.tsx";
import { type Chart, chartGroups, scoreGroups } from "./charts.ts";
import type { Player } from "./player.ts";
import { COLOURS, Plot } from "./plot.tsx";
import type { Range } from "./timeline.tsx";

/** Up to this many plots are drawn wide. */
const FEW = 5;

/** Outlasts an episode, so that one joint can be followed through many. */
let lastFilter = "";

export function Plots(props: {
  rows: EpisodeRows;
  player: Player;
  flags: readonly Flag[];
  kept: Range;
}) {
  const { rows, player, flags, kept } = props;
  const section = useRef<HTMLElement>(null);
  const [filter, setFilter] = useState(lastFilter);
  const all = useMemo(() => [...scoreGroups(rows.scores), ...chartGroups(rows.signals)], [rows]);
  useLayoutEffect(() => {
    // Every plot's cursor follows this one property, so playing draws no canvas again.
    const move = () =>
      section.current?.style.setProperty("--at", `${player.row / Math.max(player.length - 1, 1)}`);
    move();
    return player.subscribe(move);
  }, [player]);
  const matches = ({ title, lines }: Chart) =>
    [title, ...lines.map(({ feature }) => feature)].some((name) =>
      name.toLowerCase().includes(filter.toLowerCase()),
    );
  const groups = all
    .map((group) => ({ ...group, charts: group.charts.filter(matches) }))
    .filter(({ charts }) => charts.length > 0);
  return (
    <section class="card plots" ref={section} aria-label="Plots">
      <label class="field">
        <Icon name="search" />
        <input
          placeholder="Filter joints and features"
          aria-label="Filter joints and features"
          value={filter}
          onInput={({ currentTarget }) => {
            lastFilter = currentTarget.value;
            setFilter(lastFilter);
          }}
          onKeyDown={leaveField}
        />
      </label>
      <div class={groups.flatMap(({ charts }) => charts).length > FEW ? "groups" : "groups few"}>
        {groups.map(({ features, charts }) => (
          <section key={features[0]?.feature}>
            <h2>
              {features.map(({ feature, role }) => (
                <span key={feature} style={{ "--line": COLOURS[role] }}>
                  {feature}
                </span>
              ))}
            </h2>
            <div class={features[0]?.role === "score" ? "grid scores" : "grid"}>
              {charts.map((chart, at) => (
                <Plot key={`${at} ${chart.title}`} {...{ chart, player, flags, kept }} />
              ))}
            </div>
          </section>
        ))}
        {groups.length === 0 && (
          <Notice
            icon="search"
            title={filter ? "No joint or feature matches" : "Nothing to plot"}
          />
        )}
        {rows.omitted.length > 0 && (
          <p class="omitted">Too large to plot, or not numbers: {rows.omitted.join(", ")}</p>
        )}
      </div>
    </section>
  );
}
