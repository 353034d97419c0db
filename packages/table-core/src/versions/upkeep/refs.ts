import { ConflictError, NotFoundError } from "@reelhouse/io";
import { checkNamespace, headsOf, requireReady, versionNamed } from "../ledger/ledger.ts";
import { checkRefName } from "../names.ts";
import { checkUnused, rowsWithoutNames } from "../publish/ready.ts";
import type { GroupTables } from "../tables.ts";
import type { Version } from "../version.ts";
import { tryUpdatingRefTags } from "./ref-tags.ts";

export async function setName(
  group: GroupTables,
  name: string,
  version: Version,
  keepNames = false,
) {
  const { versions } = group;
  checkRefName(name);
  let named = version;
  await versions.change(async (ledger) => {
    named = requireReady(ledger, group.name, version);
    if (named.names.includes(name)) return undefined;
    checkNamespace(ledger, [name]);
    if (keepNames) checkUnused(ledger, group.name, [name]);
    const row = await versions.rowAt(ledger, named, true);
    named = { ...row.version, names: [...named.names, name] };
    const others = await rowsWithoutNames(versions, ledger, [name]);
    return { ready: [...others, { ...row, version: named }] };
  });
  await tryUpdatingRefTags(group, [name]);
  return named;
}

export async function removeName(group: GroupTables, name: string): Promise<void> {
  if (!versionNamed(await group.versions.read(), name)) {
    const message = `no version of ${group.name} is named ${JSON.stringify(name)}`;
    throw new NotFoundError("VERSION_NOT_FOUND", message, { hint: "the log shows the names" });
  }
  await group.versions.change(async (ledger) => {
    const ready = await rowsWithoutNames(group.versions, ledger, [name]);
    return ready.length > 0 ? { ready } : undefined;
  });
  await tryUpdatingRefTags(group, [name]);
}

export async function dropVersion(group: GroupTables, version: Version, force: boolean) {
  await group.versions.change((ledger) => {
    const { id, sequence, branch, names } = requireReady(ledger, group.name, version);
    const isHead = headsOf(ledger).get(branch)?.id === id;
    if (force || (!isHead && names.length === 0)) return { remove: [id] };
    const role = isHead ? `the head of ${branch}` : `named ${names.join(", ")}`;
    throw new ConflictError("VERSION_IN_USE", `version ${sequence} of ${group.name} is ${role}`, {
      hint: "use --force to drop it anyway",
    });
  });
  await tryUpdatingRefTags(group, [version.branch, ...version.names]);
}
