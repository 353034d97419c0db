import { useEffect, useMemo, useRef } from "preact/hooks";
import UPlot from "uplot";
import type { Flag } from "../../messages.ts";
import { reading } from "../format.ts";
import { useSeen } from "../load.ts";
import { plotted, tickLabels } from "./axis.ts";
import type { Chart, Line } from "./charts.ts";
import { type Player, usePlayer } from "./player.ts";
import { type Range, spanOf } from "./timeline.tsx";

// A canvas does not follow the theme, so these suit both.
export const COLOURS = { state: "#4c84f0", action: "#e8862a", other: "#22a38c", score: "#a476e8" };
const [TEXT, GRID] = ["#808896", "rgba(128, 136, 150, 0.16)"];
const [FLAGGED, IDLE, CUT] = ["#e5484d30", "#e8862a1c", "#80889640"];
const HEIGHT = 104;
const DIGIT_WIDTH = 6.5;

/** A value between two gaps makes no line. */
const hasLoneValue = (values: Line["values"]) =>
  values.some(
    (value, row) => value !== null && (values[row - 1] ?? values[row + 1] ?? null) === null,
  );

function optionsOf({ lines }: Chart, width: number, end: number): UPlot.Options {
  const axis: UPlot.Axis = {
    stroke: TEXT,
    font: '10px "Inter", sans-serif',
    grid: { stroke: GRID, width: 1 },
    ticks: { show: false },
    gap: 4,
  };
  const room = (labels: readonly string[] | null) =>
    Math.max(42, ...(labels ?? []).map(({ length }) => length * DIGIT_WIDTH + 6));
  return {
    width,
    height: HEIGHT,
    padding: [6, 16, 0, 0],
    legend: { show: false },
    cursor: { show: false },
    scales: { x: { time: false, range: [0, end] } },
    axes: [
      { ...axis, size: 18, space: 56, values: (_, ticks) => ticks.map((at) => `${at} s`) },
      { ...axis, size: (_, labels) => room(labels), space: 17, values: (_, at) => tickLabels(at) },
    ],
    series: [
      {},
      ...lines.map(({ role, values }) => ({
        stroke: COLOURS[role],
        width: 1.4,
        points: { show: hasLoneValue(values), size: 3, fill: COLOURS[role] },
      })),
    ],
  };
}

function Readings({ lines, player }: { lines: readonly Line[]; player: Player }) {
  const { row } = usePlayer(player);
  return (
    <>
      {lines.map(({ feature, role, values, exact }) => (
        <span
          key={feature}
          class={`reading ${role}`}
          title={`${feature}: ${exact?.[row] ?? values[row] ?? "none"}`}
        >
          {exact?.[row] ?? reading(values[row])}
        </span>
      ))}
    </>
  );
}

const isAbout = ({ lines }: Chart, { feature, dimension }: Flag) =>
  lines.some(
    (line) => line.feature === feature && line.dimension === (dimension ?? line.dimension),
  );

/** A background behind the lines, so that dragging a trim draws no canvas again. */
function shadesOf(own: readonly Flag[], flags: readonly Flag[], kept: Range, length: number) {
  const shade = (colour: string) => (range: Range) => {
    const { left, right } = spanOf(range, length);
    const end = `max(100% - ${right}, ${left} + 2px)`;
    return `linear-gradient(to right, transparent ${left}, ${colour} 0 ${end}, transparent 0)`;
  };
  const cuts = [
    { start: 0, end: kept.start },
    { start: kept.end, end: length },
  ];
  const shades = [
    ...cuts.filter(({ start, end }) => start < end).map(shade(CUT)),
    ...own.map(shade(FLAGGED)),
    ...flags.filter(({ code }) => code === "IDLE").map(shade(IDLE)),
  ];
  return shades.join() || "none";
}

export function Plot(props: { chart: Chart; player: Player; flags: readonly Flag[]; kept: Range }) {
  const { chart, player, flags, kept } = props;
  const box = useRef<HTMLDivElement>(null);
  const seen = useSeen(box);
  const { series, origin } = useMemo(() => plotted(chart.lines), [chart]);
  useEffect(() => {
    const element = box.current;
    if (!element || !seen) return undefined;
    const { length, fps } = player;
    const seconds = Array.from({ length }, (_, row) => row / fps);
    const options = optionsOf(chart, element.clientWidth, Math.max(length - 1, 1) / fps);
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
  const own = flags.filter((flag) => flag.code !== "IDLE" && isAbout(chart, flag));
  // A long name is cut short before its position.
  const [name, position] = chart.title.split(/( ?\[[\d, ]+\])$/);
  return (
    <figure
      class={own.length > 0 ? "plot flagged" : "plot"}
      data-flags={own.map((flag) => flags.indexOf(flag)).join(" ")}
      style={{ "--shades": shadesOf(own, flags, kept, player.length) }}
    >
      <figcaption>
        <span class="name" title={chart.title}>
          <span class="one-line">{name}</span>
          {position}
        </span>
        {seen && <Readings lines={chart.lines} player={player} />}
      </figcaption>
      <div ref={box} style={{ height: `${HEIGHT}px` }} />
      {origin !== undefined && <small>The axis counts from {String(origin)}</small>}
    </figure>
  );
}
