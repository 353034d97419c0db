import { UnsupportedError } from "../errors.ts";

/** The most that one reply may bring into memory. */
export const MAX_WHOLE_READ = 1 << 30;

export function tooLargeToReadWhole(file: string): UnsupportedError {
  return new UnsupportedError("FILE_TOO_LARGE", "the file is over 1 GiB, too large to read whole", {
    file,
    hint: "open it, and read ranges",
  });
}
