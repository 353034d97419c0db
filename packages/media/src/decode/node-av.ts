// The part of node-av 6 that the native decoder uses. The package is optional, so its own
// declarations may be absent.

export interface AvFrame {
  width: number;
  height: number;
  format: number;
  colorRange: number;
  readonly pts: bigint;
  readonly flags: number;
  readonly decodeErrorFlags: number;
  readonly data: Buffer[] | null;
  readonly linesize: number[];
  alloc(): void;
  getBuffer(align?: number): number;
  unref(): void;
  free(): void;
}

export interface AvPacket {
  data: Buffer | null;
  pts: bigint;
  isKeyframe: boolean;
  alloc(): void;
  free(): void;
}

export interface AvCodecContext {
  width: number;
  height: number;
  threadCount: number;
  extraData: Buffer | null;
  colorSpace: number;
  colorRange: number;
  allocContext3(codec: object): void;
  setOption(name: string, value: string): number;
  open2Sync(codec: object): number;
  sendPacket(packet: AvPacket | null): Promise<number>;
  sendPacketSync(packet: AvPacket | null): number;
  receiveFrameSync(frame: AvFrame): number;
  flushBuffers(): void;
  freeContext(): void;
}

export interface AvScaler {
  allocContext(): void;
  scaleFrameSync(target: AvFrame, source: AvFrame): number;
  freeContext(): void;
}

export interface NodeAv {
  readonly Codec: { findDecoderByName(name: string): object | null };
  readonly CodecContext: new () => AvCodecContext;
  readonly Frame: new () => AvFrame;
  readonly Packet: new () => AvPacket;
  readonly SoftwareScaleContext: new () => AvScaler;
  readonly FFmpegError: { strerror(code: number): string };
  readonly Log: { setLevel(level: number): void };
  avGetPixFmtFromName(name: string): number;
}
