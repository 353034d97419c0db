export { parseStatsColumn, statsFromColumns } from "./columns.ts";
export { type Contradiction, contradictions } from "./contradictions.ts";
export {
  type FeatureStats,
  type Features,
  formatStats,
  parseStats,
  type Stats,
  type StatValue,
  statsToJson,
} from "./stats.ts";
export { episodeStats, MAX_RANK_ERROR, StatsSummary } from "./summary.ts";
