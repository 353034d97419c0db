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

interface Props {
  readonly overview: Overview;
  readonly episode: number;
  readonly camera: Camera;
  readonly player: Player;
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

function Unreadable({ failure }: { failure: Failure }) {
  return (
    <Notice icon="alert" title="These pictures cannot be read">
      <Explanation failure={failure} />
    </Notice>
  );
}

function Undecodable(props: Props & { title: string; advice: string; output: string }) {
  const { overview, episode, camera, title, advice, output } = props;
  const { row } = usePlayer(props.player);
  const place = ["--episode", `${episode}`, "--frame", `${row}`, "--camera", camera.name];
  const words = ["frame", refOf(overview.version), ...place, "--output", output];
  return (
    <Notice icon="film" title={title}>
      <p>{advice} To save this frame instead:</p>
      <Command text={commandLine(overview.location, ...words)} />
    </Notice>
  );
}

function Video(props: Props & { track: Extract<Track, { kind: "video" }> }) {
  const { overview, episode, camera, player, track } = props;
  const address = apiOf("video", overview.version, episode, camera.name);
  const video = useRef<HTMLVideoElement>(null);
  const [fault, setFault] = useState<Failure | "codec">();
  useLayoutEffect(() => {
    const element = video.current;
    if (!element || fault) return undefined;
    const detach = player.attach(element, track.times);
    element.src = address;
    return () => {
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
  if (fault) return <Unreadable failure={fault} />;
  return (
    <video
      ref={video}
      muted
      playsInline
      preload="auto"
      aria-label={camera.name}
      onClick={() => player.toggle()}
      onError={async () => setFault((await serverFailure(address)) ?? "codec")}
    />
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
        fault && <Unreadable failure={fault} />
      )}
    </>
  );
}

export function CameraPane(props: Props) {
  const { overview, episode, camera } = props;
  const address = apiOf("track", overview.version, episode, camera.name);
  const { value: track, failure } = useLoad<Track>(address);
  return (
    <figure class="camera" style={{ "--aspect": camera.aspect }}>
      {failure && <Unreadable failure={failure} />}
      {!failure && !track && <span class="spinner" />}
      {track?.kind === "video" && <Video {...props} track={track} />}
      {track?.kind === "images" && <Images {...props} />}
      {track?.kind === "absent" && <Notice icon="film" title="Not filmed in this episode" />}
      <figcaption title={camera.name}>{cameraLabel(camera.name)}</figcaption>
    </figure>
  );
}
