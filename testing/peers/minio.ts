import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { S3Store } from "@reelhouse/io/s3";
import { peerProgram } from "./peers.ts";

export interface Minio {
  /** An empty bucket that exists already. */
  readonly bucket: string;
  /** For a child process or `S3Store`'s `env`. It also defines the rclone remote `minio:`. */
  readonly env: Readonly<Record<string, string>>;
  /** Ends the server and removes its data. */
  stop(): Promise<void>;
}

const START_LIMIT_MS = 120_000;

/** Starts a MinIO of its own on loopback, with fresh keys. */
export async function startMinio(): Promise<Minio> {
  const program = peerProgram("minio", "minio");
  const home = await mkdtemp(join(tmpdir(), "reelhouse-minio-"));
  const bucket = "reelhouse";
  // On a single drive, a folder is a bucket.
  await mkdir(join(home, "data", bucket), { recursive: true });
  const address = `127.0.0.1:${await freePort()}`;
  const [user, password] = ["reelhouse-test", randomBytes(16).toString("hex")];
  const server = spawn(program, ["server", "--quiet", "--address", address, join(home, "data")], {
    env: {
      PATH: process.env.PATH,
      HOME: home,
      MINIO_ROOT_USER: user,
      MINIO_ROOT_PASSWORD: password,
      MINIO_BROWSER: "off",
      MINIO_UPDATE: "off",
      MINIO_CALLHOME_ENABLE: "off",
    },
    stdio: ["ignore", "ignore", "pipe"],
  });
  let log = "";
  server.stderr.on("data", (text) => {
    log = (log + text).slice(-4000);
  });
  const exited = once(server, "exit");
  const kill = () => server.kill("SIGKILL");
  process.once("exit", kill);
  const stop = async () => {
    process.off("exit", kill);
    kill();
    await exited;
    await rm(home, { recursive: true, force: true });
  };
  const env = {
    AWS_ACCESS_KEY_ID: user,
    AWS_SECRET_ACCESS_KEY: password,
    AWS_SESSION_TOKEN: "",
    AWS_REGION: "us-east-1",
    AWS_ENDPOINT_URL: `http://${address}`,
    AWS_ENDPOINT_URL_S3: `http://${address}`,
    AWS_IGNORE_CONFIGURED_ENDPOINT_URLS: "false",
    AWS_CONFIG_FILE: join(home, "no-config"),
    AWS_EC2_METADATA_DISABLED: "true",
    RCLONE_CONFIG: join(home, "no-rclone-config"),
    RCLONE_CONFIG_MINIO_TYPE: "s3",
    RCLONE_CONFIG_MINIO_PROVIDER: "Minio",
    RCLONE_CONFIG_MINIO_ENDPOINT: `http://${address}`,
    RCLONE_CONFIG_MINIO_ACCESS_KEY_ID: user,
    RCLONE_CONFIG_MINIO_SECRET_ACCESS_KEY: password,
  };
  const store = new S3Store(`s3://${bucket}`, { env, maxAttempts: 1 });
  for (const deadline = Date.now() + START_LIMIT_MS; ; await sleep(100)) {
    try {
      await store.listFolders("");
      return { bucket, env, stop };
    } catch (cause) {
      if (server.exitCode === null && Date.now() < deadline) continue;
      await stop();
      throw new Error(`MinIO did not start\n${log}`, { cause });
    }
  }
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}
