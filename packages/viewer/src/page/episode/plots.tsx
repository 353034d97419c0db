import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import UPlot from "uplot";
import type { EpisodeRows } from "../../messages.ts";
import { reading } from "../format.ts";
import { useSeen } from "../load.ts";
import { Icon } from "../parts/icon.tsx";
import { Notice } from "../parts/states.tsx";
import { type Chart, chartGroups, type Line } from "./charts.ts";
import { type Player, usePlayer } from "./player.ts";

// A canvas does not follow the theme, so these suit both.
const COLOURS = { state: "#4c84f0", action: "#e8862a", other: "#22a38c" };
const [TEXT, GRID] = ["#808896", "rgba(128, 136, 150, 0.16)"];
const HEIGHT = 104;
/** Up to this many plots are drawn wide. */
const FEW = 5;

function optionsOf({ lines }: Chart, width: number, end: number): UPlot.Options {
  const axis: UPlot.Axis = {
    stroke: TEXT,
    font: '10px "Inter", sans-serif',
    grid: { stroke: GRID, width: 1 },
    ticks: { show: false },
    gap: 4,
  };
  const digits = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
  const tick = (value: number) =>
    value !== 0 && Math.abs(value) < 1e-3 ? value.toExponential(0) : digits.format(value);
  return {
    width,
    height: HEIGHT,
    padding: [6, 16, 0, 0],
    legend: { show: false },
    cursor: { show: false },
    scales: { x: { time: false, range: [0, end] } },
    axes: [
      { ...axis, size: 18, space: 56, values: (_, ticks) => ticks.map((at) => `${at} s`) },
      { ...axis, size: 42, space: 17, values: (_, ticks) => ticks.map(tick) },
    ],
    series: [
      {},
      ...lines.map(({ role, values }) => ({
        stroke: COLOURS[role],
        width: 1.4,
        points: { show: values.length === 1 },
      })),
    ],
  };
}

function Readings({ lines, player }: { lines: readonly Line[]; player: Player }) {
  const { row } = usePlayer(player);
  return (
    <>
      {lines.map(({ feature, role, values }) => (
        <span
          key={feature}
          class={`reading ${role}`}
          title={`${feature}: ${values[row] ?? "none"}`}
        >
          {reading(values[row])}
        </span>
      ))}
    </>
  );
}

function Plot({ chart, player }: { chart: Chart; player: Player }) {
  const box = useRef<HTMLDivElement>(null);
  const seen = useSeen(box);
  useEffect(() => {
    const element = box.current;
    if (!element || !seen) return undefined;
    const { length, fps } = player;
    const seconds = Array.from({ length }, (_, row) => row / fps);
    const options = optionsOf(chart, element.clientWidth, Math.max(length - 1, 1) / fps);
    const series = chart.lines.map(({ values }) => [...values]);
    const plot = new UPlot(options, [seconds, ...series], element);
    const scrub = ({ buttons, clientX, pointerId }: PointerEvent) => {
      if (buttons !== 1) return;
      plot.over.setPointerCapture(pointerId);
      const { left, width } = plot.over.getBoundingClientRect();
      player.seek(((clientX - left) / width) * (length - 1));
    };
    plot.over.addEventListener("pointerdown", scrub);
    plot.over.addEventListener("pointermove", scrub);
    const resizing = new ResizeObserver(() => {
      const width = element.clientWidth;
      if (width !== plot.width) plot.setSize({ width, height: HEIGHT });
    });
    resizing.observe(element);
    return () => {
      resizing.disconnect();
      plot.destroy();
    };
  }, [seen, chart]);
  return (
    <figure class="plot">
      <figcaption>
        <span class="one-line" title={chart.title}>
          {chart.title}
        </span>
        {seen && <Readings lines={chart.lines} player={player} />}
      </figcaption>
      <div ref={box} style={{ height: `${HEIGHT}px` }} />
    </figure>
  );
}

/** Outlasts an episode, so that one joint can be followed through many. */
let lastFilter = "";

export function Plots({ rows, player }: { rows: EpisodeRows; player: Player }) {
  const section = useRef<HTMLElement>(null);
  const [filter, setFilter] = useState(lastFilter);
  const all = useMemo(() => chartGroups(rows.signals), [rows]);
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
          onKeyDown={(event) => /^(Enter|Escape)$/.test(event.key) && event.currentTarget.blur()}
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
            <div class="grid">
              {charts.map((chart, at) => (
                <Plot key={`${at} ${chart.title}`} chart={chart} player={player} />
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
