import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Failure } from "../../messages.ts";
import { capitalised } from "../format.ts";
import { commonValues } from "../list/fields.ts";
import { IconButton } from "../parts/icon.tsx";
import { Suggestions } from "../parts/states.tsx";
import { MAX_TEXT_LENGTH } from "./change-list.ts";
import type { VersionData } from "./version-data.ts";

export type Binding = readonly [name: string, value: string];

/** By digit, from 1. A key that is freed leaves a gap, so that the others stay where they are. */
export type Bindings = readonly (Binding | null)[];

interface Props {
  readonly data: VersionData;
  readonly episode: number | undefined;
  readonly bindings: Bindings;
  add(binding: Binding): void;
  unbind(at: number): void;
  close(): void;
}

/** Asks for a label. The warehouse judges its name and type now, and not first at the publish. */
export function LabelDialog({ data, episode, bindings, add, unbind, close }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const [name, setName] = useState("");
  const [value, setValue] = useState("");
  const [failure, setFailure] = useState<Failure>();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const labels = data.fields.filter(({ key }) => key.startsWith("label."));
  const known = labels.find(({ title }) => title.toLowerCase() === name.trim().toLowerCase());
  const submit = async (event: Event) => {
    event.preventDefault();
    const label = { name: known?.title ?? name.trim(), value: value.trim() };
    const { changeOf, pending } = data.review;
    try {
      await pending.check(changeOf(episode ?? 0, { kind: "label", ...label }));
      add([label.name, label.value]);
      dialog.current?.close();
    } catch (error) {
      setFailure(error as Failure);
    }
  };
  const field = (title: string, text: string, set: (text: string) => void, example: string) => (
    <label class="field">
      {title}
      <input
        required
        list={`label-${title}`}
        autocomplete="off"
        placeholder={example}
        maxLength={MAX_TEXT_LENGTH}
        value={text}
        onInput={({ currentTarget }) => set(currentTarget.value)}
      />
    </label>
  );
  return (
    <dialog ref={dialog} class="label-dialog" aria-label="Label" onClose={close}>
      <form onSubmit={submit}>
        <h2>{episode === undefined ? "Give a label a key" : `Label episode ${episode}`}</h2>
        {field("Name", name, setName, "quality")}
        {field("Value", value, setValue, "3, true or any text")}
        <Suggestions id="label-Name" texts={labels.map(({ title }) => title)} />
        <Suggestions id="label-Value" texts={known ? commonValues(known) : []} />
        {failure && (
          <p class="trouble" role="alert">
            {capitalised(failure.message)}.
          </p>
        )}
        <div class="actions">
          <small>It gets the next free key.</small>
          <button type="button" class="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
          <button type="submit" class="button strong">
            {episode === undefined ? "Add" : "Set"}
          </button>
        </div>
      </form>
      <ul>
        {bindings.map(
          (binding, at) =>
            binding && (
              <li key={at}>
                <kbd>{at + 1}</kbd>
                <span class="one-line">{binding.join(" = ")}</span>
                <IconButton icon="close" label={`Free key ${at + 1}`} onClick={() => unbind(at)} />
              </li>
            ),
        )}
      </ul>
    </dialog>
  );
}
