import { counted, timeSpan } from "@reelhouse/io/words";
import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import type { Overview, Version } from "../../messages.ts";
import { go, pathOf, refOf } from "../address.ts";
import { capitalised, dateTime } from "../format.ts";
import { useLive } from "../load.ts";
import { Icon } from "./icon.tsx";
import { Pending } from "./states.tsx";

/** Loads a version. A name or branch in the address gives way to the sequence, which cannot move. */
export function WithVersion(props: {
  reference: string;
  children(overview: Overview): ComponentChildren;
}) {
  const load = useLive<Overview>(pathOf("-", "api", "overview", props.reference));
  const pinned = load.value && refOf(load.value.version);
  useEffect(() => {
    if (!pinned || pinned === props.reference) return;
    const path = location.pathname.replace(/^\/[^/]*/, pathOf(pinned));
    go(path + location.search, "replaceState");
  }, [pinned]);
  if (!load.value || pinned !== props.reference) return <Pending load={load} />;
  return <>{props.children(load.value)}</>;
}

export function Labels({ version, branch = true }: { version: Version; branch?: boolean }) {
  return (
    <>
      {branch && (
        <span class="label" title="Branch">
          <Icon name="branch" />
          {version.branch}
        </span>
      )}
      {version.names.map((name) => (
        <span key={name} class="label name" title="Name">
          <Icon name="tag" />
          {name}
        </span>
      ))}
    </>
  );
}

export const summaryOf = ({ message, change }: Version) => message || capitalised(change);

/** Offers the branch's head, and leaves the page as it is. `rest` follows its ref in the address. */
export function Newer({ overview, rest }: { overview: Overview; rest: string }) {
  const head = overview.superseded?.head;
  return (
    <span class="newer" role="status">
      {head && (
        <a href={pathOf(refOf(head)) + rest} title={summaryOf(head)}>
          <strong>Version {head.sequence} is newer</strong>
          <span class="one-line">{summaryOf(head)}</span>
          <Icon name="forward" />
        </a>
      )}
    </span>
  );
}

export function Facts({ items }: { items: readonly ComponentChildren[] }) {
  return (
    <p class="facts">
      {items.filter(Boolean).map((item, at) => (
        <span key={at}>{item}</span>
      ))}
    </p>
  );
}

export function Tabs(props: { version: Version; parent: number | undefined; current: string }) {
  const { version, parent, current } = props;
  const tabs = {
    Episodes: pathOf(refOf(version)),
    Changes: pathOf(refOf(version), "diff", `${version.dataset}@${parent ?? version.sequence}`),
    History: pathOf(version.dataset),
  };
  return (
    <nav class="tabs" aria-label="Views">
      {Object.entries(tabs).map(([name, href]) => (
        <a key={name} href={href} aria-current={name === current ? "page" : undefined}>
          {name}
        </a>
      ))}
    </nav>
  );
}

export function VersionHeading(props: {
  overview: Overview;
  tab: string;
  children?: ComponentChildren;
}) {
  const { overview, tab, children } = props;
  const { version, fps, robotType, parent } = overview;
  return (
    <header class="heading">
      <div class="title">
        <h1>
          {version.dataset}
          <span class="faint">@{version.sequence}</span>
        </h1>
        <Labels version={version} />
        <Newer overview={overview} rest={tab === "Episodes" ? location.search : ""} />
      </div>
      <Facts
        items={[
          counted(version.totalEpisodes, "episode"),
          counted(version.totalFrames, "frame"),
          `${timeSpan(version.totalFrames / fps)} at ${fps} fps`,
          robotType,
          dateTime(version.publishedAt),
        ]}
      />
      <Tabs version={version} parent={parent} current={tab} />
      {children}
    </header>
  );
}
