import type { Signal } from "../../messages.ts";

export interface Line {
  readonly feature: string;
  readonly dimension: number;
  readonly role: "state" | "action" | "other" | "score";
  readonly values: readonly (number | null)[];
  readonly exact?: readonly (string | null)[] | undefined;
}

export interface Chart {
  readonly title: string;
  readonly lines: readonly Line[];
}

export interface ChartGroup {
  readonly features: readonly Pick<Line, "feature" | "role">[];
  readonly charts: readonly Chart[];
}

function roleOf(feature: string): Line["role"] {
  if (feature === "observation.state") return "state";
  return feature === "action" ? "action" : "other";
}

/** `[1, 2]` for the sixth cell of two rows of three. */
function positionOf(cell: number, shape: readonly number[]): string {
  const sizes = shape.map((_, axis) => shape.slice(axis + 1).reduce((a, b) => a * b, 1));
  return `[${sizes.map((size, axis) => Math.floor(cell / size) % (shape[axis] ?? 1)).join(", ")}]`;
}

function titleOf({ feature, names, values, shape }: Signal, at: number): string {
  if (values.length === 1) return names?.[at] ?? feature;
  if (shape) return `${names ? `${names[at]} ` : feature}${positionOf(at, shape)}`;
  return names?.[at] ?? `${feature}[${at}]`;
}

function groupOf(signal: Signal, role = roleOf(signal.feature)): ChartGroup {
  const { feature, exact } = signal;
  const charts = signal.values.map((values, dimension) => ({
    title: titleOf(signal, dimension),
    lines: [{ feature, dimension, role, values, exact: exact?.[dimension] }],
  }));
  return { features: [{ feature, role }], charts };
}

/** All the scores, as one group. */
export function scoreGroups(scores: readonly Signal[]): ChartGroup[] {
  const charts = scores.flatMap((score) => groupOf(score, "score").charts);
  return charts.length > 0 ? [{ features: [{ feature: "Scores", role: "score" }], charts }] : [];
}

/** One chart for each dimension. A joint that state and action both name gets one, with both. */
export function chartGroups(signals: readonly Signal[]): ChartGroup[] {
  const groups = signals.map((signal) => groupOf(signal));
  const [state, action, ...rest] = groups;
  if (state?.features[0]?.role !== "state" || action?.features[0]?.role !== "action") return groups;
  const byTitle = ({ charts }: ChartGroup) => new Map(charts.map((chart) => [chart.title, chart]));
  const [states, actions] = [byTitle(state), byTitle(action)];
  const distinct = states.size === state.charts.length && actions.size === action.charts.length;
  if (!distinct || !state.charts.some(({ title }) => actions.has(title))) return groups;
  const charts = [...new Set([...states.keys(), ...actions.keys()])].map((title) => ({
    title,
    lines: [states, actions].flatMap((side) => side.get(title)?.lines ?? []),
  }));
  return [{ features: [...state.features, ...action.features], charts }, ...rest];
}
