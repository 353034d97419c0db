import type { Warehouse } from "@reelhouse/lerobot";

/** Each episode's labels, in the order of the version. */
export async function labelsOf(warehouse: Warehouse, ref: string) {
  return (await (await warehouse.open(ref)).episodes()).map(({ labels }) => labels);
}

export async function idsOf(warehouse: Warehouse, ref: string) {
  return (await (await warehouse.open(ref)).episodes()).map(({ id }) => id);
}

/** Values as the command line gives them. */
export const typed = (words: Record<string, string>) =>
  Object.fromEntries(Object.entries(words).map(([name, parse]) => [name, { parse }]));

/** Takes `first` up to `end`, of two rows each and without cameras. */
export const shortTakes = (first: number, end: number) => ({
  takes: Array.from({ length: end - first }, (_, at) => ({ take: first + at, length: 2 })),
  cameras: {},
});
