import { useRef } from "preact/hooks";
import type { Version } from "../../messages.ts";
import { go, pathOf, refOf } from "../address.ts";
import { grouped, typedCount } from "../format.ts";
import { leaveField, useKeys } from "../keys.ts";
import { announce } from "./toast.tsx";

/** Opens an episode by its number. `search` keeps the list's filters. */
export function GoTo({ version, search }: { version: Version; search: string }) {
  const input = useRef<HTMLInputElement>(null);
  useKeys({ g: () => input.current?.select() });
  const onKeyDown = (event: KeyboardEvent & { currentTarget: HTMLInputElement }) => {
    const field = event.currentTarget;
    if (event.key === "Enter" && field.value !== "") {
      const episode = typedCount(field.value.replace(/^#/, ""));
      if (!(episode < version.totalEpisodes)) {
        const last = grouped(version.totalEpisodes - 1);
        announce(`There is no episode ${field.value}. The numbers go from 0 to ${last}.`);
        return;
      }
      field.value = "";
      go(pathOf(refOf(version), "episodes", episode) + search);
    }
    leaveField(event);
  };
  return (
    <label class="field go-to" title="Go to an episode's number (g)">
      #
      <input
        ref={input}
        inputMode="numeric"
        enterKeyHint="go"
        placeholder="Go to"
        aria-label="Go to episode"
        onKeyDown={onKeyDown}
      />
    </label>
  );
}
