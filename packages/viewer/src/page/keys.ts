import { useLayoutEffect, useRef } from "preact/hooks";

/** Whether the focused control, or an open dialog, has its own use for this key. */
function isTaken({ target, key }: KeyboardEvent): boolean {
  if (!(target instanceof Element)) return false;
  if (target.closest("dialog, input:not([type=checkbox], [type=range])")) return true;
  // A control keeps the focus after a click, where the keys should still be the page's.
  if (target.matches("[data-clicked]")) return false;
  if (target.matches("select")) return /^(ArrowUp|ArrowDown|Enter)$/.test(key);
  if (key === "Enter") return target.matches("a, button");
  return key === " " && target.matches("button, [type=checkbox]");
}

addEventListener("pointerdown", ({ target }) => {
  const control = target instanceof Element ? target.closest("button, select") : null;
  control?.setAttribute("data-clicked", "");
  control?.addEventListener("blur", () => control.removeAttribute("data-clicked"), { once: true });
});

/** For a text field: Enter and Escape give the keys back to the page. */
export function leaveField(event: KeyboardEvent & { currentTarget: HTMLElement }): void {
  if (event.key === "Enter" || event.key === "Escape") event.currentTarget.blur();
}

/** Holding one of these would switch something on and off. */
const TOGGLES = /^[ x\d]$/i;

/** Shortcuts for the whole page, by `KeyboardEvent.key`. */
export function useKeys(actions: Readonly<Record<string, (event: KeyboardEvent) => void>>): void {
  const latest = useRef(actions);
  latest.current = actions;
  useLayoutEffect(() => {
    const listener = (event: KeyboardEvent) => {
      const action = latest.current[event.key] ?? latest.current[event.key.toLowerCase()];
      if (!action || event.ctrlKey || event.metaKey || event.altKey || isTaken(event)) return;
      event.preventDefault();
      if (!(event.repeat && TOGGLES.test(event.key))) action(event);
    };
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, []);
}
