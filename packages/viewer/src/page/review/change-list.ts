import { useEffect, useMemo, useState } from "preact/hooks";
import {
  type Change,
  type ChangeList,
  type Published,
  type Update,
  updated,
} from "../../changes.ts";
import type { Failure, Overview } from "../../messages.ts";
import { pathOf } from "../address.ts";
import { ask, LIVE_MS, pause } from "../load.ts";
import { readStored, useStored } from "../stored.ts";

/** With the longest texts that the page takes, this many stay within the server's limit. */
const UPDATES_AT_ONCE = 1000;
export const MAX_TEXT_LENGTH = 2000;

const updatesIn = (text: string): Update[] => JSON.parse(text || "[]");

const contentOf = (changes: readonly Change[]) =>
  changes.map((change) => Object.entries(change).sort().join()).join();

/**
 * The unpublished changes of a version's branch. The server keeps them. An update shows at once,
 * and waits in the browser's storage until the server has it.
 */
export function useChangeList({ version, location, editable }: Overview) {
  const addressOf = (topic: string) => pathOf("-", "api", topic, version.dataset, version.branch);
  const key = `unsaved ${location} ${version.dataset} ${version.branch}`;
  const [unsaved, setUnsaved] = useStored(key);
  const [list, setList] = useState<ChangeList>();
  const [failure, setFailure] = useState<Failure>();

  async function exchange(): Promise<ChangeList> {
    const updates = updatesIn(readStored(key)).slice(0, UPDATES_AT_ONCE);
    const body = updates.length > 0 ? { updates } : undefined;
    const answer = await ask<ChangeList>(addressOf("changes"), body);
    setList((held) => (held?.revision === answer.revision ? held : answer));
    if (body) {
      setUnsaved((text) => {
        const rest = updatesIn(text).slice(updates.length);
        return rest.length > 0 ? JSON.stringify(rest) : "";
      });
    }
    return readStored(key) === "" ? answer : exchange();
  }

  useEffect(() => {
    let following = editable;
    const follow = async () => {
      for (; following; await pause(LIVE_MS)) {
        await navigator.locks.request(key, exchange).then(() => setFailure(undefined), setFailure);
      }
    };
    void follow();
    return () => {
      following = false;
    };
  }, [unsaved, editable]);

  const changes = useMemo(
    () => (editable ? updated(list?.changes ?? [], updatesIn(unsaved)) : []),
    [list, unsaved, editable],
  );

  const write = async (topic: "publish" | "undo", message = ""): Promise<Published> =>
    navigator.locks.request(key, async () => {
      const saved = await exchange();
      const isAsSeen =
        topic === "undo"
          ? saved.published?.id === list?.published?.id
          : contentOf(saved.changes) === contentOf(changes);
      // The server refuses any other revision than its own.
      const revision = isAsSeen ? saved.revision : "";
      const answer = await ask<Published>(addressOf(topic), { revision, message });
      setList(answer.list);
      return answer;
    });

  return {
    changes,
    loaded: list !== undefined,
    published: list?.published,
    /** Why the server does not have all of them. */
    failure,
    update: (updates: readonly Update[]) =>
      setUnsaved((text) => JSON.stringify([...updatesIn(text), ...updates])),
    /** Rejects with what the warehouse would say against it. */
    check: (change: Change) => ask(addressOf("check"), { change }),
    write,
  };
}
