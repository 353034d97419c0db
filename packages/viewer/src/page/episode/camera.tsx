import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Camera, Failure, Overview, Track } from "../../messages.ts";
import { apiOf, refOf } from "../address.ts";
import { commandLine } from "../commands.ts";
import { cameraLabel } from "../format.ts";
import { UNREACHABLE, useLoad } from "../load.ts";
import { Command, Explanation, Notice } from "../parts/states.tsx";
import { type Player, usePlayer } from "./player.ts";

const CODECS: Readonly<Record<string, readonly [name: string, advice: string]>> = {
  av1: ["AV1", "Chrome, Edge and Firefox play it; Safari does only on recent hardware."],
  h264: ["H.264", "Chrome, Edge and Safari play it, in 8-bit colour."],
  hevc: ["HEVC", "Browsers need a hardware decoder for it, and few play its depth format."],
};

const CUT_OFF: Failure = { code: "CUT_OFF", message: "The video stopped arriving." };

interface Props {
  readonly overview: Overview;
  readonly episode: number;
  readonly camera: Camera;
  readonly player: Player;
  retry(): void;
}

/** A media element says only that it failed. The server says whether the fault is its own. */
async function serverFailure(address: string): Promise<Failure | undefined> {
  try {
    const reply = await fetch(address, { headers: { range: "bytes=-1" } });
    return reply.ok ? undefined : await reply.json();
  } catch {
    return UNREACHABLE;
  }
}

function Retry({ retry }: Pick<Props, "retry">) {
  return (
    <button type="button" class="button" onClick={retry}>
      Try again
    </button>
  );
}

function Unreadable({ failure, retry }: { failure: Failure } & Pick<Props, "retry">) {
  return (
    <Notice icon="alert" title="These pictures cannot be read">
      <Explanation failure={failure} />
      <Retry retry={retry} />
    </Notice>
  );
}

/** Covers a picture that is not the row's yet. It appears after a moment, so that a step does not flash. */
function Loading() {
  return (
    <div class="awaited" role="status">
      <span class="spinner" />
      Loading the picture…
    </div>
  );
}

/** The events after which a video may have, or lack, its frame. */
const VIDEO_EVENTS = ["seeking", "seeked", "waiting", "playing", "loadeddata", "canplay", "pause"];

function Undecodable(props: Props & { title: string; advice: string; output: string }) {
  const { overview, episode, camera, title, advice, output } = props;
  const { row } = usePlayer(props.player);
  const place = ["--episode", `${episode}`, "--frame", `${row}`, "--camera", camera.name];
  const words = ["frame", refOf(overview.version), ...place, "--output", output];
  return (
    <Notice icon="film" title={title}>
      <p>{advice} To save this frame instead:</p>
      <Command text={commandLine(overview.location, ...words)} />
      <Retry retry={props.retry} />
    </Notice>
  );
}

function Video(props: Props & { track: Extract<Track, { kind: "video" }> }) {
  const { overview, episode, camera, player, track } = props;
  const address = apiOf("video", overview.version, episode, camera.name);
  const video = useRef<HTMLVideoElement>(null);
  const [fault, setFault] = useState<Failure | "codec">();
  const [lacking, setLacking] = useState(true);
  // Each frame that arrives starts the wait afresh, so that scrubbing is not covered.
  const [arrivals, setArrivals] = useState(0);
  useLayoutEffect(() => {
    const element = video.current;
    if (!element || fault) return undefined;
    const detach = player.attach(element, track.times);
    const listening = new AbortController();
    const look = ({ type }: Event) => {
      const needed = element.paused ? element.HAVE_CURRENT_DATA : element.HAVE_FUTURE_DATA;
      setLacking(element.seeking || element.readyState < needed);
      if (type === "seeked") setArrivals((count) => count + 1);
    };
    for (const type of VIDEO_EVENTS) element.addEventListener(type, look, listening);
    element.src = address;
    return () => {
      listening.abort();
      detach();
      // Frees the decoder and the connection now, not when the element is collected.
      element.removeAttribute("src");
      element.load();
    };
  }, [fault]);
  if (fault === "codec") {
    const [name, advice] = CODECS[track.codec] ?? [track.codec, "Few browsers have this codec."];
    const title = `This browser cannot play this ${name} video`;
    return <Undecodable {...props} title={title} advice={advice} output="frame.png" />;
  }
  if (fault) return <Unreadable failure={fault} retry={props.retry} />;
  const fail = async () => {
    const broken = video.current?.error?.code === MediaError.MEDIA_ERR_NETWORK;
    setFault((await serverFailure(address)) ?? (broken ? CUT_OFF : "codec"));
  };
  return (
    <>
      <video
        ref={video}
        muted
        playsInline
        preload="auto"
        aria-label={camera.name}
        onClick={() => player.toggle()}
        onError={fail}
      />
      {lacking && <Loading key={arrivals} />}
    </>
  );
}

/** Loads one image at a time, and then the newest row's: slow storage skips rows, but never lags. */
function Images(props: Props) {
  const { overview, episode, camera } = props;
  const { row } = usePlayer(props.player);
  const [asked, setAsked] = useState(row);
  const [done, setDone] = useState<{ row: number; fault?: Failure | "format" }>();
  useEffect(() => {
    if (done?.row === asked) setAsked(row);
  }, [row, done]);
  const address = apiOf("image", overview.version, episode, camera.name, asked);
  const fail = async () =>
    setDone({ row: asked, fault: (await serverFailure(address)) ?? "format" });
  const { fault } = done ?? {};
  return (
    <>
      <img
        src={address}
        alt={camera.name}
        hidden={fault !== undefined}
        data-row={done?.row === asked ? asked : undefined}
        onLoad={() => setDone({ row: asked })}
        onError={fail}
      />
      {fault === "format" ? (
        <Undecodable
          {...props}
          title="This browser cannot show this image"
          advice="Depth images are TIFF files, which only Safari shows."
          output="frame.tiff"
        />
      ) : (
        fault && <Unreadable failure={fault} retry={props.retry} />
      )}
      {done?.row !== row && !fault && <Loading key={done?.row} />}
    </>
  );
}

function Pictures(props: Props) {
  const { overview, episode, camera, retry } = props;
  const address = apiOf("track", overview.version, episode, camera.name);
  const { value: track, failure } = useLoad<Track>(address);
  if (failure) return <Unreadable failure={failure} retry={retry} />;
  if (!track) return <Loading />;
  if (track.kind === "absent") return <Notice icon="film" title="Not filmed in this episode" />;
  return track.kind === "video" ? <Video {...props} track={track} /> : <Images {...props} />;
}

export function CameraPane(props: Omit<Props, "retry">) {
  const { camera, player } = props;
  const [attempt, setAttempt] = useState(0);
  const retry = () => {
    // A video that starts anew must not lead the others back to its first frame.
    player.seek(player.row);
    setAttempt(attempt + 1);
  };
  return (
    <figure class="camera" style={{ "--aspect": camera.aspect }}>
      <Pictures key={attempt} {...props} retry={retry} />
      <figcaption title={camera.name}>{cameraLabel(camera.name)}</figcaption>
    </figure>
  );
}
