const PATHS = {
  alert: "M8 5.5v3.5M8 11.5v.01M8 1.8 1.2 13.7h13.6z",
  back: "M10 3.5 5.5 8l4.5 4.5",
  branch: "M4.5 2v8M12 6c0 4-3 6-5.5 6M4.5 10a2 2 0 1 0 .01 0M12 2a2 2 0 1 0 .01 0",
  check: "m3 8.5 3.2 3.2L13 4.5",
  chart: "M3 13.5v-5M8 13.5v-11M13 13.5V6",
  close: "m4 4 8 8M12 4l-8 8",
  copy: "M5.5 5.5h8v8h-8zM10.5 3v-.5h-8v8H3",
  down: "M8 3v10M4.5 9.5 8 13l3.5-3.5",
  film: "M2 3h12v10H2zM5 3v10M11 3v10M2 8h3M11 8h3",
  flag: "M3.5 14V2.5h9l-2 3.2 2 3.3h-9",
  forward: "M6 3.5 10.5 8 6 12.5",
  keyboard: "M1.5 4h13v8.5h-13zM4.5 7h.01M8 7h.01M11.5 7h.01M5 10h6",
  moon: "M13.5 9.5a5.8 5.8 0 1 1-7-7 4.8 4.8 0 0 0 7 7",
  pause: "M4.5 3.5h1.5v9H4.5zM10 3.5h1.5v9H10z",
  pencil: "m2.5 13.5.7-3.2 7.6-7.6 2.5 2.5-7.6 7.6z",
  play: "M5 3v10l8-5z",
  plus: "M8 3.5v9M3.5 8h9",
  retry: "M13 8a5 5 0 1 1-1.6-3.7M12 1.8v3h-3",
  scissors: "M5.3 5.3 13.5 13M5.3 10.7 13.5 3M4 2.3a1.8 1.8 0 1 0 .01 0M4 10.1a1.8 1.8 0 1 0 .01 0",
  search: "M7 2.5a4.5 4.5 0 1 0 .01 0M10.5 10.5 14 14",
  stepBack: "M12 4v8L6.5 8zM4 4v8",
  stepForward: "M4 4v8l5.5-4zM12 4v8",
  sun: "M8 5.3a2.7 2.7 0 1 0 .01 0M8 1v1.5M8 13.5V15M1 8h1.5M13.5 8H15M3 3l1 1M12 12l1 1M3 13l1-1M12 4l1-1",
  swap: "M2.5 5h11L11 2.5M13.5 11h-11L5 13.5",
  tag: "M2 2h5.5L14 8.5 8.5 14 2 7.5zM5.2 5.2h.01",
  trash: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9",
  up: "M8 13V3M4.5 6.5 8 3l3.5 3.5",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

/** A button that shows only its icon. */
export function IconButton(props: { icon: IconName; label: string; onClick(): void }) {
  const { icon, label, onClick } = props;
  return (
    <button type="button" class="button quiet" aria-label={label} title={label} onClick={onClick}>
      <Icon name={icon} />
    </button>
  );
}
