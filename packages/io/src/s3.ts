export type { S3Credentials } from "./s3/credentials.ts";
export type { S3Options } from "./s3/settings.ts";
export { S3Store } from "./s3/store.ts";
