export { parseStatsColumn, statsFromColumns, statsToColumns } from "./columns.ts";
export { type Contradiction, contradictions } from "./contradictions.ts";
export {
  type FeatureStats,
  type Features,
  formatStats,
  parseStats,
  type Stats,
  type StatValue,
  statsOfJson,
  statsToJson,
} from "./stats.ts";
export { episodeStats, MAX_RANK_ERROR, StatsSummary } from "./summary.ts";
