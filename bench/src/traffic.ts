import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";

/** Runs `work` through a proxy in front of MinIO, and counts its requests and the bytes of their bodies. */
export async function measureTraffic(
  env: NodeJS.ProcessEnv,
  work: (env: NodeJS.ProcessEnv) => Promise<unknown>,
) {
  const endpoint = env.AWS_ENDPOINT_URL ?? "";
  const { hostname, port } = new URL(endpoint);
  const traffic = { requests: 0, sent: 0, received: 0 };
  const proxy = createServer((incoming, outgoing) => {
    traffic.requests++;
    incoming.on("data", (chunk: Buffer) => {
      traffic.sent += chunk.length;
    });
    const { method, url: path, headers } = incoming;
    const onward = request({ hostname, port, method, path, headers }, (reply) => {
      reply.on("data", (chunk: Buffer) => {
        traffic.received += chunk.length;
      });
      reply.pipe(outgoing.writeHead(reply.statusCode ?? 502, reply.headers));
    });
    incoming.pipe(onward.on("error", () => outgoing.destroy()));
  });
  await new Promise<void>((listening) => proxy.listen(0, "127.0.0.1", listening));
  const own = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  const redirected = Object.entries(env).map(([name, value]) => [
    name,
    value === endpoint ? own : value,
  ]);
  try {
    await work(Object.fromEntries(redirected));
    return traffic;
  } finally {
    proxy.close().closeAllConnections();
  }
}
