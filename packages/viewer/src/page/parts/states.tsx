import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Failure } from "../../messages.ts";
import { capitalised } from "../format.ts";
import type { Load } from "../load.ts";
import { Icon, type IconName } from "./icon.tsx";

export function Notice(props: { icon: IconName; title: string; children?: ComponentChildren }) {
  return (
    <div class="notice" role={props.icon === "alert" ? "alert" : "status"}>
      <Icon name={props.icon} />
      <h2>{props.title}</h2>
      {props.children}
    </div>
  );
}

/** A failure's cause and way out, with the commands in its hint set as code. */
export function Explanation({ failure: { message, hint, details = [] } }: { failure: Failure }) {
  const parts = capitalised(hint ?? "").split("`");
  return (
    <>
      <p>{message}</p>
      {details.map((line) => (
        <p key={line}>{line}</p>
      ))}
      {hint && <p>{parts.map((part, at) => (at % 2 ? <code key={at}>{part}</code> : part))}</p>}
    </>
  );
}

function titleOf({ code }: Failure): string {
  if (code === "UNREACHABLE") return "No connection";
  return code.endsWith("_NOT_FOUND") ? "Not found" : "This cannot be shown";
}

/** Stands in for what has not loaded, or could not. */
export function Pending({ load: { failure, retry } }: { load: Load<unknown> }) {
  if (!failure) {
    return (
      <div class="loading" role="status">
        <span class="spinner" />
        Loading…
      </div>
    );
  }
  return (
    <Notice icon="alert" title={titleOf(failure)}>
      <Explanation failure={failure} />
      <div class="actions">
        <button type="button" class="button" onClick={retry}>
          Try again
        </button>
        <a class="button" href="/">
          All datasets
        </a>
      </div>
    </Notice>
  );
}

export function Command({ text }: { text: string }) {
  const code = useRef<HTMLElement>(null);
  const [copied, setCopied] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => setCopied(undefined), 2000);
    return () => clearTimeout(timer);
  }, [copied]);
  const copy = () =>
    navigator.clipboard.writeText(text).then(
      () => setCopied(text),
      // Where the browser refuses, Ctrl-C still works.
      () => code.current && getSelection()?.selectAllChildren(code.current),
    );
  return (
    <div class="command">
      <code ref={code}>
        {text.split(/(--[a-z]+)/).map((part, at) => (at % 2 ? <span key={at}>{part}</span> : part))}
      </code>
      <button type="button" class="button" onClick={copy} aria-live="polite">
        <Icon name={copied === text ? "check" : "copy"} />
        {copied === text ? "Copied" : "Copy"}
      </button>
    </div>
  );
}

const MAX_SUGGESTIONS = 200;

export function Suggestions({ id, texts }: { id: string; texts: readonly string[] }) {
  return (
    <datalist id={id}>
      {texts.slice(0, MAX_SUGGESTIONS).map((text) => (
        <option key={text} value={text} />
      ))}
    </datalist>
  );
}
