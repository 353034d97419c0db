import { type Channel, channelName } from "./channels.ts";
import { type Measure, measureOf, worstOf } from "./motion-measures.ts";
import { type Case, figure, limitsOf, medianOf, raise } from "./population.ts";
import { FEWEST_PEERS, quantile, sorted } from "./robust.ts";

/** A jump is at least this share of its value's range, and a shake this at every step. */
const LEAST_JUMP = 0.15;
const LEAST_SHAKE = 0.03;
/** Where no other episode uses the value, a jump is so many times the episode's own usual one. */
const OWN_FACTOR = 8;

/** The episodes in which a channel is in use, and the others: an arm may rest in most of them. */
export function byUse(cases: readonly Case[], channel: number): [Case[], Case[]] {
  const spreadOf = ({ motion }: Case) => measureOf(motion, channel, "spread");
  const spreads = sorted(cases.map(spreadOf));
  const wide = Math.min(quantile(spreads, 0.9), spreads.at(-FEWEST_PEERS) ?? 0);
  const isUsed = (one: Case) => spreadOf(one) >= wide / 4;
  return [cases.filter(isUsed), cases.filter((one) => !isUsed(one))];
}

function judgeAmong(judged: readonly Case[], peers: readonly Case[], channel: Channel, at: number) {
  const [range, usual] = [medianOf(peers, at, "spread"), medianOf(peers, at, "jump")];
  const tolerance = medianOf(peers, at, "tolerance");
  const of = (measure: Measure) => (one: Case) => measureOf(one.motion, at, measure);
  // A value that crosses its range in one step anyway can only stand out by leaving that range.
  const least = usual > 0.8 * range ? 1.5 : 2.5;
  const jumpLimit = limitsOf(peers, of("jump"), { least, deviations: 3.5, floor: range / 50 });
  const shakeLimit = limitsOf(peers, of("shake"), { least: 4, deviations: 4, floor: range / 1e3 });
  const { feature, dimension } = channel;
  for (const one of judged) {
    if (of("isSwitch")(one)) continue;
    const { size, start, end } = worstOf(one.motion, at, "jump");
    const [shake, own] = [of("shake")(one), Math.max(range, of("spread")(one))];
    raise(one, "jump", size / Math.max(own, tolerance / LEAST_JUMP));
    const hasPeers = own <= 4 * range;
    const limit = Math.max(jumpLimit(one), hasPeers ? 0 : OWN_FACTOR * of("usualJump")(one));
    const found = { code: "ACTION_JUMP", feature, dimension } as const;
    if (shake > Math.max(shakeLimit(one), LEAST_SHAKE * own, tolerance / 3) && size < 8 * shake) {
      const usually = figure(medianOf(peers, at, "shake"));
      const reason = `${channelName(channel)} shakes by ${figure(shake)} a step, where ${usually} is usual`;
      one.findings.push({ ...found, reason, start: 0, end: one.length });
    } else if (size > Math.max(limit, LEAST_JUMP * own, tolerance)) {
      const reason = `${channelName(channel)} jumps by ${figure(size)}, where up to ${figure(usual)} is usual`;
      one.findings.push({ ...found, reason, start, end });
    }
  }
}

export function judgeActions(cases: readonly Case[], channels: readonly Channel[]): void {
  for (const [at, channel] of channels.entries()) {
    if (!channel.isAction) continue;
    const [used, unused] = byUse(cases, at);
    judgeAmong(used, used, channel, at);
    // What is no jump for a joint in use is none for one at rest.
    judgeAmong(unused, used.length > unused.length ? used : cases, channel, at);
  }
}
