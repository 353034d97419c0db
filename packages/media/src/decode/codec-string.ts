import type { Mp4Index } from "../mp4-index.ts";

const hex = (byte: number) => byte.toString(16).padStart(2, "0");
const two = (value: number) => String(value).padStart(2, "0");

/** The codec as browsers name it (RFC 6381), such as `avc1.64001f`; undefined if none knows it. */
export function codecString({ codec, codecTag, configuration }: Mp4Index): string | undefined {
  const at = (position: number) => configuration[position] ?? 0;
  switch (codec) {
    case "av1": {
      const depth = at(2) & 0x40 ? (at(2) & 0x20 ? 12 : 10) : 8;
      return `av01.${at(1) >> 5}.${two(at(1) & 31)}${at(2) & 0x80 ? "H" : "M"}.${two(depth)}`;
    }
    case "h264":
      return `${codecTag}.${[1, 2, 3].map(at).map(hex).join("")}`;
    case "hevc": {
      const profile = `${["", "A", "B", "C"][at(1) >> 6]}${at(1) & 31}`;
      // The compatibility flags are written in reverse.
      const bits = [2, 3, 4, 5].flatMap((i) => [...at(i).toString(2).padStart(8, "0")]);
      const compatible = Number.parseInt(bits.reverse().join(""), 2).toString(16);
      const constraints = [6, 7, 8, 9, 10, 11].map((i) => `.${hex(at(i))}`).join("");
      const level = `${at(1) & 0x20 ? "H" : "L"}${at(12)}`;
      return `${codecTag}.${profile}.${compatible}.${level}${constraints.replace(/(\.00)+$/, "")}`;
    }
    case "vp8":
      return "vp8";
    case "vp9":
      return `vp09.${two(at(4))}.${two(at(5))}.${two(at(6) >> 4)}`;
    default:
      return undefined;
  }
}
