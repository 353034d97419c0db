import { useRef, useState } from "preact/hooks";
import { type Change, keyOf, type Published } from "../../changes.ts";
import type { Failure } from "../../messages.ts";
import { go, pathOf, refOf, searchOf } from "../address.ts";
import { capitalised } from "../format.ts";
import { announce } from "../parts/toast.tsx";
import type { VersionData } from "./version-data.ts";

/** The same view in the version that was published. A deleted episode gives way to the list. */
function follow({ list, review }: VersionData, { version }: Published): void {
  const number = /\/episodes\/(\d+)$/.exec(location.pathname)?.[1];
  const id = review.marked.has(Number(number)) ? undefined : list?.ids[Number(number)];
  const search = searchOf(new URLSearchParams(location.search), { frame: "", marked: "" });
  go(pathOf(refOf(version), ...(id ? ["episodes", id] : [])) + search);
}

/** Publishes or undoes, one at a time, and keeps what stood in the way. */
export function usePublishing(data: VersionData) {
  const { changes, write } = data.review.pending;
  const running = useRef(false);
  const [busy, setBusy] = useState<"publish" | "undo">();
  const [refused, setRefused] = useState<{ failure: Failure; madeOn: Map<string, string> }>();

  async function run(topic: "publish" | "undo", message?: string): Promise<boolean> {
    if (running.current) return false;
    running.current = true;
    setBusy(topic);
    setRefused(undefined);
    const { pathname } = location;
    try {
      const answer = await write(topic, message);
      const { isNew, version, warnings } = answer;
      const done = topic === "undo" ? "Undone, as" : "Published";
      const outcome = isNew ? `${done} version ${version.sequence}` : "It was like that already";
      announce([outcome, ...warnings.map(capitalised)].map((line) => `${line}.`).join(" "));
      // A reviewer who has gone on meanwhile is left where they are.
      if (location.pathname === pathname) follow(data, answer);
      return true;
    } catch (failure) {
      const madeOn = new Map(changes.map((change) => [keyOf(change), change.madeOn]));
      setRefused({ failure: failure as Failure, madeOn });
      return false;
    } finally {
      running.current = false;
      setBusy(undefined);
    }
  }

  /** A conflict is settled once its change is taken back, or made again on another version. */
  const conflictOf = (change: Change) =>
    refused?.madeOn.get(keyOf(change)) === change.madeOn
      ? refused.failure.conflicts?.[keyOf(change)]
      : undefined;
  const conflicting = refused?.failure.conflicts ? changes.filter(conflictOf) : [];
  const isSettled = refused?.failure.conflicts && conflicting.length === 0;
  return { run, busy, conflictOf, conflicting, failure: isSettled ? undefined : refused?.failure };
}
