import { ConflictError, InvalidInputError } from "@reelhouse/io";
import type { Environment } from "../spec/table/environment.ts";

export const DEFAULT_BRANCH = "main";

const VERSION_ID = /^v[0-9a-z]{9}-[0-9a-z]{12}$/;
const MAX_LENGTH = 128;

/** `v`, the time in base 36, and twelve unique characters. */
export function newVersionId(environment: Environment): string {
  const time = Math.floor(environment.now()).toString(36).padStart(9, "0");
  const unique = environment
    .uuid()
    .toLowerCase()
    .replace(/[^0-9a-z]/g, "");
  return `v${time}-${unique.slice(-12).padStart(12, "0")}`;
}

export const isVersionId = (text: string) => VERSION_ID.test(text);

/** The version that a file inside a table belongs to, by its name or its partition. */
export const versionIdIn = (path: string) =>
  /(?:^|\/)(?:tag-|version_id=)?(v[0-9a-z]{9}-[0-9a-z]{12})(?:$|[-./])/.exec(path)?.[1];

/** When the version was reserved, by its writer's clock. */
export const reservedAt = (id: string) => Number.parseInt(id.slice(1, 10), 36);

export function isGroupName(name: string): boolean {
  // `__` parts a group's name from its companion's, so `a_` + `__b` must not be possible either.
  return (
    /^[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?$/.test(name) &&
    !name.includes("__") &&
    name.length <= MAX_LENGTH
  );
}

/** Returns the name, or rejects it with `DATASET_NAME_INVALID`. */
export function checkGroupName(name: string): string {
  if (isGroupName(name)) return name;
  const message = `${JSON.stringify(name)} cannot be the name of a dataset`;
  throw new InvalidInputError("DATASET_NAME_INVALID", message, {
    hint: `use up to ${MAX_LENGTH} letters and digits, with ".", "-" or a single "_" between them`,
  });
}

/** Returns the name of a branch or version, or rejects it with `REF_NAME_INVALID`. */
export function checkRefName(name: string): string {
  const refuse = (hint: string): never => {
    const message = `${JSON.stringify(name)} cannot be the name of a version or branch`;
    throw new InvalidInputError("REF_NAME_INVALID", message, { hint });
  };
  if (/^\d+(\.\d+)?$/.test(name)) refuse(`numbers refer to sequences; use a name such as v${name}`);
  if (isVersionId(name)) refuse("use a name that does not look like a version id");
  if (!/^[A-Za-z0-9][\w./-]*$/.test(name) || name.length > MAX_LENGTH) {
    refuse(`use a letter or digit, then up to ${MAX_LENGTH - 1} more or ".", "_", "-" and "/"`);
  }
  return name;
}

export function isCompanionName(name: string): boolean {
  return /^[a-z][a-z0-9_]{0,63}$/.test(name) && name !== "versions" && name !== "checksums";
}

export function nameInUse(
  group: string,
  name: string,
  holder: { sequence: number },
): ConflictError {
  return new ConflictError("NAME_IN_USE", `"${name}" is the name of ${group}@${holder.sequence}`, {
    hint: "nothing was changed; choose another name, or add --force to move this one",
  });
}
