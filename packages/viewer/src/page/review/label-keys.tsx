import { useState } from "preact/hooks";
import { useKeys } from "../keys.ts";
import { labelValue } from "../list/fields.ts";
import { Icon } from "../parts/icon.tsx";
import { useStored } from "../stored.ts";
import { type Binding, type Bindings, LabelDialog } from "./label-dialog.tsx";
import type { VersionData } from "./version-data.ts";

const KEYS = 9;

function usualBindings({ list }: VersionData): Bindings {
  const { type = "boolean" } = list?.labels.find(({ name }) => name === "success") ?? {};
  if (type === "text") return [];
  return (type === "boolean" ? ["true", "false"] : ["1", "0"]).map((value) => ["success", value]);
}

/** Whether a label's value is the one that this text stands for. */
function matches({ fields }: VersionData, name: string, held: unknown, text: string): boolean {
  const { type = "text" } = fields.find(({ key }) => key === `label.${name}`) ?? {};
  return held === labelValue(type, text);
}

function has(data: VersionData, episode: number, [name, text]: Binding): boolean {
  const field = data.fields.find(({ key }) => key === `label.${name}`);
  return matches(data, name, field?.values[episode], text);
}

/** Back at the published value, the episode has no change. */
function setLabel(data: VersionData, episode: number, name: string, value: string | null): void {
  const column = data.list?.labels.find((label) => label.name === name);
  const published = column?.values[episode] ?? null;
  const isAsPublished =
    column && published !== null && value !== null
      ? matches(data, name, labelValue(column.type, published), value)
      : published === value;
  data.review.set([episode], { kind: "label", name, value }, !isAsPublished);
}

/** The digits' labels. `target` gives the episode that a key is for, at the moment of the key. */
export function LabelKeys(props: {
  data: VersionData;
  episode: number | undefined;
  target(): number | undefined;
}) {
  const { data, episode, target } = props;
  const { location, version } = data.overview;
  const [stored, store] = useStored(`label keys ${location} ${version.dataset}`);
  const bindings: Bindings = stored ? JSON.parse(stored) : usualBindings(data);
  const [asking, setAsking] = useState(false);
  const toggle = (binding: Binding) => {
    const chosen = target();
    if (chosen === undefined) return;
    setLabel(data, chosen, binding[0], has(data, chosen, binding) ? null : binding[1]);
  };
  const bind = (at: number, binding: Binding | null) =>
    store(() => JSON.stringify(Object.assign([...bindings], { [at]: binding })));
  const add = (binding: Binding) => {
    const free = [...bindings, null].indexOf(null);
    const isNew = !bindings.some((other) => JSON.stringify(other) === JSON.stringify(binding));
    if (isNew && free < KEYS) bind(free, binding);
    if (episode !== undefined) setLabel(data, episode, ...binding);
  };
  const bound = bindings.flatMap((binding, at) => (binding ? [{ binding, digit: at + 1 }] : []));
  useKeys({
    ...Object.fromEntries(bound.map(({ digit, binding }) => [digit, () => toggle(binding)])),
    l: () => setAsking(true),
  });
  return (
    <div class="label-keys">
      {bound.map(({ digit, binding }) => (
        <button
          key={digit}
          type="button"
          class="button"
          aria-pressed={episode !== undefined && has(data, episode, binding)}
          onClick={() => toggle(binding)}
        >
          <kbd>{digit}</kbd>
          <span class="one-line">{binding.join(" = ")}</span>
        </button>
      ))}
      <button type="button" class="button quiet" title="Label (l)" onClick={() => setAsking(true)}>
        <Icon name="plus" />
        Label
      </button>
      {asking && (
        <LabelDialog
          {...{ data, episode, bindings, add }}
          unbind={(at) => bind(at, null)}
          close={() => setAsking(false)}
        />
      )}
    </div>
  );
}
