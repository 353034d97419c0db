import { useLayoutEffect, useState } from "preact/hooks";
import { onMove, searchOf } from "../address.ts";
import { typedCount } from "../format.ts";
import { announce } from "../parts/toast.tsx";
import { Player } from "./player.ts";
import { usualSpeed } from "./transport.tsx";

/** Browsers limit how often a page may change its address. */
const ADDRESS_DELAY_MS = 350;

/** A player that follows the address's frame, and writes back the frame at which it rests. */
export function useAddressedPlayer(length: number, fps: number): Player {
  const [player] = useState(() => new Player(length, fps, usualSpeed()));
  useLayoutEffect(() => {
    const { pathname } = location;
    let [timer, written]: [ReturnType<typeof setTimeout> | undefined, number] = [undefined, 0];
    const record = () => {
      timer = undefined;
      if (location.pathname !== pathname) return;
      const frame = player.row > 0 && !player.playing ? String(player.row) : "";
      const search = searchOf(new URLSearchParams(location.search), { frame });
      if (search === location.search) return;
      written = performance.now();
      history.replaceState(null, "", pathname + search);
    };
    const follow = () => {
      if (location.pathname !== pathname) return;
      const text = new URLSearchParams(location.search).get("frame") ?? "0";
      const frame = typedCount(text);
      player.seek(frame);
      record();
      if (frame !== player.row) announce(`There is no frame ${text}. This is frame ${player.row}.`);
    };
    follow();
    const stopFollowing = onMove(follow);
    const unsubscribe = player.subscribe(() => {
      timer ??= setTimeout(record, written + ADDRESS_DELAY_MS - performance.now());
    });
    return () => {
      stopFollowing();
      unsubscribe();
      clearTimeout(timer);
      player.seek(player.row);
    };
  }, []);
  return player;
}
