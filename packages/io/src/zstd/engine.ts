/** One implementation of zstd. Results own their whole `ArrayBuffer`. */
export interface Engine {
  compress(bytes: Uint8Array, level: number): Uint8Array;
  /** Decodes one whole frame; undefined if it is damaged or holds more than `capacity` bytes. */
  decompress(frame: Uint8Array, capacity: number): Uint8Array | undefined;
}
