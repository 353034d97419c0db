import { useEffect, useRef, useState } from "preact/hooks";
import type { Camera, Version } from "../../messages.ts";
import { Recent } from "../../recent.ts";
import { apiOf } from "../address.ts";
import { cameraLabel } from "../format.ts";
import { useSeen } from "../load.ts";
import { IconButton } from "./icon.tsx";

/** Leaves some of the browser's six connections free for what the user asks next. */
const AT_ONCE = 3;
/** Rows that scroll past sooner cost no request. */
const SETTLE_MS = 100;
const GIVE_UP_MS = 60_000;
const LONGEST_PAUSE_MS = 2000;

const pictures = new Recent<HTMLCanvasElement>(400);
/** How many thumbnails on the page show each picture. */
const wanted = new Map<string, number>();
const waiting: (() => void)[] = [];
let running = 0;

function happened(media: HTMLElement, type: string): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const signal = AbortSignal.timeout(GIVE_UP_MS);
    media.addEventListener(type, resolve, { signal });
    media.addEventListener("error", reject, { signal });
    signal.addEventListener("abort", reject);
  });
}

/** The server sends a video's thumbnail as an MP4 of one frame, so it needs no decoder itself. */
async function decode(address: string, { kind, aspect }: Camera, height: number) {
  const media = kind === "video" ? document.createElement("video") : new Image();
  media.src = address;
  try {
    await happened(media, kind === "video" ? "loadeddata" : "load");
    if (media instanceof HTMLVideoElement) {
      // Outside the document, a video has no frame to draw until it has sought.
      media.currentTime = 0.001;
      await happened(media, "seeked");
    }
    const canvas = document.createElement("canvas");
    [canvas.width, canvas.height] = [Math.ceil(height * Math.min(aspect, 4)), height];
    const context = canvas.getContext("2d", { willReadFrequently: true });
    // On a busy machine the frame comes later still, and until then nothing is drawn.
    for (let pause = 10; context && pause < LONGEST_PAUSE_MS; pause *= 1.5) {
      context.imageSmoothingQuality = "high";
      context.drawImage(media, 0, 0, canvas.width, canvas.height);
      if (kind === "images" || context.getImageData(0, 0, 1, 1).data[3]) return canvas;
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
    throw new Error("the video shows no frame");
  } finally {
    media.removeAttribute("src");
    if (media instanceof HTMLVideoElement) media.load();
  }
}

async function inTurn<T>(key: string, work: () => Promise<T>): Promise<T> {
  if (running < AT_ONCE) running++;
  else await new Promise<void>((resolve) => waiting.push(resolve));
  try {
    if (!wanted.has(key)) throw new Error("the thumbnail has left the page");
    return await work();
  } finally {
    const next = waiting.shift();
    if (next) next();
    else running--;
  }
}

function want(key: string, change: number): void {
  const total = (wanted.get(key) ?? 0) + change;
  if (total > 0) wanted.set(key, total);
  else wanted.delete(key);
}

interface Props {
  readonly version: Version;
  readonly episode: number;
  readonly camera: Camera;
  /** In the picture's pixels; CSS sets its size. */
  readonly height?: number;
}

/** The middle frame of an episode. Another episode's starts afresh, and so shows no old picture. */
export function Thumbnail(props: Props) {
  const address = apiOf("thumbnail", props.version, props.episode, props.camera.name);
  return <Picture key={address} {...props} address={address} />;
}

function Picture({ address, camera, height = 108 }: Props & { address: string }) {
  const key = `${height} ${address}`;
  const [box, canvas] = [useRef<HTMLElement>(null), useRef<HTMLCanvasElement>(null)];
  const seen = useSeen(box);
  const [state, setState] = useState<"waiting" | "shown" | "failed">("waiting");
  useEffect(() => {
    if (!seen || state !== "waiting") return undefined;
    const show = (picture: HTMLCanvasElement) => {
      if (!canvas.current) return;
      [canvas.current.width, canvas.current.height] = [picture.width, picture.height];
      canvas.current.getContext("2d")?.drawImage(picture, 0, 0);
      setState("shown");
    };
    const load = () => inTurn(key, () => decode(address, camera, height));
    const timer = setTimeout(
      () => pictures.get(key, load).then(show, () => setState("failed")),
      SETTLE_MS,
    );
    want(key, 1);
    return () => {
      clearTimeout(timer);
      want(key, -1);
    };
  }, [seen, state]);
  const label = cameraLabel(camera.name);
  return (
    <span ref={box} class={`thumbnail ${state}`} title={label} aria-busy={state === "waiting"}>
      {state === "failed" ? (
        <IconButton
          icon="retry"
          label={`No preview from ${label}: try again`}
          onClick={() => setState("waiting")}
        />
      ) : (
        <canvas ref={canvas} width={1} height={1} />
      )}
    </span>
  );
}
