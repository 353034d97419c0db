import type { Signal } from "../../messages.ts";

export interface Line {
  readonly feature: string;
  readonly role: "state" | "action" | "other";
  readonly values: readonly (number | null)[];
}

export interface Chart {
  readonly title: string;
  readonly lines: readonly Line[];
}

export interface ChartGroup {
  readonly features: readonly Omit<Line, "values">[];
  readonly charts: readonly Chart[];
}

function roleOf(feature: string): Line["role"] {
  if (feature === "observation.state") return "state";
  return feature === "action" ? "action" : "other";
}

function groupOf({ feature, names, values }: Signal): ChartGroup {
  const role = roleOf(feature);
  const charts = values.map((series, at) => ({
    title: names?.[at] ?? (values.length === 1 ? feature : `${feature}[${at}]`),
    lines: [{ feature, role, values: series }],
  }));
  return { features: [{ feature, role }], charts };
}

/** One chart for each dimension. A joint that state and action both name gets one, with both. */
export function chartGroups(signals: readonly Signal[]): ChartGroup[] {
  const groups = signals.map(groupOf);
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
