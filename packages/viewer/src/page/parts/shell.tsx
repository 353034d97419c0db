import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { pathOf, searchOf, useAddress } from "../address.ts";
import { useKeys } from "../keys.ts";
import { useStored } from "../stored.ts";
import { IconButton } from "./icon.tsx";
import { Toast } from "./toast.tsx";

const SHORTCUTS = {
  "In the list": [
    ["↑ ↓", "Choose an episode"],
    ["Enter", "Open it"],
    ["x", "Mark it as bad"],
    ["/", "Filter by task"],
    ["g", "Go to an episode's number"],
  ],
  "In an episode": [
    ["Space", "Play or pause"],
    ["← →", "One frame; ten with Shift"],
    ["Home End", "First or last frame"],
    ["< >", "Slower or faster"],
    ["f", "Next flag"],
    ["p n", "Previous or next episode"],
    ["x", "Mark it as bad"],
    ["Esc", "Back to the list"],
  ],
  "With view --edit": [
    ["1 … 9", "Set or unset that key's label"],
    ["l", "Another label"],
    ["i o", "Keep from, or up to, this frame"],
    ["t", "Correct the task"],
  ],
} as const;

function Shortcuts() {
  const dialog = useRef<HTMLDialogElement>(null);
  const open = () => dialog.current?.showModal();
  useKeys({ "?": open });
  return (
    <>
      <IconButton icon="keyboard" label="Keyboard shortcuts (?)" onClick={open} />
      <dialog ref={dialog} class="shortcuts" aria-label="Keyboard shortcuts">
        {Object.entries(SHORTCUTS).map(([where, shortcuts]) => (
          <section key={where}>
            <h2>{where}</h2>
            {shortcuts.map(([keys, effect]) => (
              <p key={keys}>
                <span>{effect}</span>
                {keys.split(" ").map((key) => (
                  <kbd key={key}>{key}</kbd>
                ))}
              </p>
            ))}
          </section>
        ))}
        <button type="button" class="button" onClick={() => dialog.current?.close()}>
          Close
        </button>
      </dialog>
    </>
  );
}

/** Choosing the system's theme again goes back to following the system. */
function ThemeSwitch() {
  const [chosen, choose] = useStored("theme");
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = (chosen || system) === "dark" ? "light" : "dark";
  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = chosen;
  }, [chosen]);
  return (
    <IconButton
      icon={other === "dark" ? "moon" : "sun"}
      label={`Use the ${other} theme`}
      onClick={() => choose(() => (other === system ? "" : other))}
    />
  );
}

function useCrumbs(): (readonly [label: string, href: string])[] {
  const { parts, query } = useAddress();
  const [ref, view, subject] = parts;
  if (ref === undefined) return [];
  const [dataset = "", version] = ref.split("@");
  const last = view === "diff" ? "Changes" : view === "episodes" && `Episode ${subject}`;
  const list = pathOf(ref) + searchOf(query, { frame: "" });
  return [
    [dataset, pathOf(dataset)] as const,
    ...(version ? [[`Version ${version}`, list] as const] : []),
    ...(last ? [[last, location.pathname + searchOf(query, { frame: "" })] as const] : []),
  ];
}

export function Shell({ children }: { children: ComponentChildren }) {
  const crumbs = useCrumbs();
  const title = ["Reelhouse", ...crumbs.map(([label]) => label)].reverse().join(" · ");
  useEffect(() => {
    document.title = title;
  }, [title]);
  return (
    <>
      <header class="top">
        <nav aria-label="Breadcrumbs">
          <a class="brand" href="/" aria-label="Reelhouse: all datasets">
            <img src="/-/icon.svg" alt="" />
            <span>Reelhouse</span>
          </a>
          {crumbs.map(([label, href], at) => (
            <a key={at} href={href} aria-current={at === crumbs.length - 1 ? "page" : undefined}>
              {label}
            </a>
          ))}
        </nav>
        <Toast />
        <Shortcuts />
        <ThemeSwitch />
      </header>
      <main>{children}</main>
    </>
  );
}
