import { counted } from "@reelhouse/io/words";
import { useRef } from "preact/hooks";
import type { Catalogue, Overview, Version } from "../../messages.ts";
import { apiOf, pathOf, refOf } from "../address.ts";
import { commandLine } from "../commands.ts";
import { dateTime } from "../format.ts";
import { useLive, useLoad, useSeen } from "../load.ts";
import { Icon } from "../parts/icon.tsx";
import { Command, Notice, Pending } from "../parts/states.tsx";
import { Thumbnail } from "../parts/thumbnail.tsx";
import { Facts, summaryOf } from "../parts/version.tsx";

function Cover({ version }: { version: Version }) {
  const box = useRef<HTMLDivElement>(null);
  const { value } = useLoad<Overview>(useSeen(box) ? apiOf("overview", version) : undefined);
  const camera = value?.cameras[0];
  return (
    <div class="cover" ref={box}>
      {camera && <Thumbnail version={version} episode={0} camera={camera} height={400} />}
      {value && !camera && <Icon name="film" />}
    </div>
  );
}

function Card({ dataset }: { dataset: Catalogue["datasets"][number] }) {
  const { name, heads, versions, error } = dataset;
  const [head] = heads;
  if (!head) {
    return (
      <li class="card dataset">
        <div class="cover">
          <Icon name="alert" />
        </div>
        <h2>{name}</h2>
        <p>Cannot be read: {error?.message}</p>
        <footer>{error?.hint}</footer>
      </li>
    );
  }
  return (
    <li class="card dataset">
      <Cover version={head} />
      <h2>
        <a href={pathOf(refOf(head))}>{name}</a>
      </h2>
      <Facts items={[counted(head.totalEpisodes, "episode"), counted(head.totalFrames, "frame")]} />
      <p class="one-line">{summaryOf(head)}</p>
      <footer>
        <a href={pathOf(name)} title={`The history of ${name}`}>
          <Icon name="branch" />
          {counted(versions, "version")}
          {heads.length > 1 && `, ${heads.length} branches`}
        </a>
        <time>{dateTime(head.publishedAt)}</time>
      </footer>
    </li>
  );
}

export function DatasetsView() {
  const load = useLive<Catalogue>("/-/api/datasets");
  if (!load.value) return <Pending load={load} />;
  const { datasets, location } = load.value;
  if (datasets.length === 0) {
    return (
      <Notice icon="film" title="No datasets yet">
        <p>Import a LeRobot folder, and it will be here.</p>
        <Command text={commandLine(location, "import", "./recording", "my-dataset")} />
      </Notice>
    );
  }
  return (
    <div class="page">
      <header class="heading">
        <h1>Datasets</h1>
        <Facts items={[counted(datasets.length, "dataset"), location]} />
      </header>
      <ul class="datasets">
        {datasets.map((dataset) => (
          <Card key={dataset.name} dataset={dataset} />
        ))}
      </ul>
    </div>
  );
}
