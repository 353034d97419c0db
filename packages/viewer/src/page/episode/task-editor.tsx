import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { EpisodeRows } from "../../messages.ts";
import { useKeys } from "../keys.ts";
import { IconButton } from "../parts/icon.tsx";
import { Suggestions } from "../parts/states.tsx";
import { MAX_TEXT_LENGTH } from "../review/change-list.ts";
import type { VersionData } from "../review/version-data.ts";

interface Props {
  readonly data: VersionData;
  readonly episode: number;
  readonly rows: EpisodeRows;
  /** The current row's task. */
  readonly text: string;
}

/** Enter, or leaving the field, keeps the text. Escape, or a text that was not touched, changes nothing. */
export function TaskEditor({ data, episode, rows, text }: Props) {
  const { review, list } = data;
  const corrected = review.changesOf(episode).find((change) => change.kind === "task");
  const shown = corrected?.task ?? text;
  const [opened, setOpened] = useState<string>();
  const input = useRef<HTMLInputElement>(null);
  useKeys({ t: () => setOpened(shown) });
  useLayoutEffect(() => {
    if (!input.current || opened === undefined) return;
    input.current.value = opened;
    input.current.select();
  }, [opened]);
  if (opened === undefined) {
    return (
      <div class="task-editor">
        <span class={corrected && "corrected"}>{shown}</span>
        <IconButton icon="pencil" label="Correct the task (t)" onClick={() => setOpened(shown)} />
      </div>
    );
  }
  const close = (typed: string) => {
    const task = typed.trim();
    const isAsPublished = rows.tasks.every(([, published]) => published === task);
    // A field holds no line break.
    const touched = typed !== opened.replace(/[\r\n]/g, "");
    if (touched && task !== "") review.set([episode], { kind: "task", task }, !isAsPublished);
    setOpened(undefined);
  };
  return (
    <div class="task-editor">
      <label class="field">
        <input
          ref={input}
          list="known-tasks"
          aria-label="Task"
          maxLength={MAX_TEXT_LENGTH}
          onBlur={({ currentTarget }) => close(currentTarget.value)}
          onKeyDown={({ key, currentTarget, isComposing }) => {
            if (isComposing) return;
            if (key === "Escape") currentTarget.value = opened;
            if (key === "Escape" || key === "Enter") currentTarget.blur();
          }}
        />
      </label>
      <Suggestions id="known-tasks" texts={list?.texts ?? []} />
    </div>
  );
}
