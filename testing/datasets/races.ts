import { openWarehouse } from "@reelhouse/lerobot";

const WRITES = ["create", "put", "putIfAbsent", "link", "sync"];

/** Calls `before` ahead of each call that changes the store. */
export function intercepted(store, before: (method: string, path: string) => unknown) {
  return new Proxy(store, {
    get(target, method: string) {
      if (typeof target[method] !== "function") return target[method];
      if (!WRITES.includes(method)) return target[method].bind(target);
      return async (...args) => {
        await before(method, String(args[0]));
        return target[method](...args);
      };
    },
  });
}

/** A handle that lets `rival` finish just before its own first commit of frames. */
export function overtaken(store, rival: () => Promise<unknown>) {
  let raced: Promise<unknown> | undefined;
  return openWarehouse(
    intercepted(store, (method, path) => {
      if (method === "putIfAbsent" && path.includes("/d/snapshot/")) raced ??= rival();
      return raced;
    }),
  );
}
