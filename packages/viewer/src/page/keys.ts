import { useLayoutEffect, useRef } from "preact/hooks";

/** Whether the focused control, or an open dialog, has its own use for this key. */
function isTaken({ target, key }: KeyboardEvent): boolean {
  if (!(target instanceof Element)) return false;
  if (target.closest("dialog, select, input:not([type=checkbox], [type=range])")) return true;
  if (key === "Enter") return target.matches("a, button");
  // A button keeps the focus after a click, where Space should still play and pause.
  return key === " " && target.matches(":is(button, [type=checkbox]):not([data-clicked])");
}

addEventListener("pointerdown", ({ target }) => {
  const control = target instanceof Element ? target.closest("button") : null;
  control?.setAttribute("data-clicked", "");
  control?.addEventListener("blur", () => control.removeAttribute("data-clicked"), { once: true });
});

/** Shortcuts for the whole page, by `KeyboardEvent.key`. */
export function useKeys(actions: Readonly<Record<string, (event: KeyboardEvent) => void>>): void {
  const latest = useRef(actions);
  latest.current = actions;
  useLayoutEffect(() => {
    const listener = (event: KeyboardEvent) => {
      const action = latest.current[event.key];
      if (!action || event.ctrlKey || event.metaKey || event.altKey || isTaken(event)) return;
      event.preventDefault();
      action(event);
    };
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, []);
}
