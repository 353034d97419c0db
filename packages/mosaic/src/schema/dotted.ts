import { InvalidInputError } from "@reelhouse/io";
import { quote } from "../errors.ts";
import { BOOLEAN, SchemaLimits } from "./field.ts";
import { MARKER_NAME, type Node } from "./layout.ts";

/**
 * Rebuilds the STRUCTs of a file that lists their leaves as columns with dotted names. Only
 * top-level STRUCTs had markers there, so the inner ones are never null.
 */
export function groupDottedNames(nodes: readonly Node[], parents: readonly string[] = []): Node[] {
  new SchemaLimits().addField(parents.length);
  const groups = new Map<string, { flat: Node | undefined; members: Node[] }>();
  for (const node of nodes) {
    const dot = node.name.indexOf(".");
    const name = dot < 0 ? node.name : node.name.slice(0, dot);
    const group = groups.get(name) ?? { flat: undefined, members: [] };
    groups.set(name, group);
    if (dot < 0) group.flat = node;
    else group.members.push({ ...node, name: node.name.slice(dot + 1) });
  }
  return Array.from(groups, ([name, { flat, members }]): Node => {
    const path = [...parents, name];
    const [member] = members;
    if (flat && member) throw collision(path.join("."), member.name);
    if (flat) return flat;
    const marker =
      parents.length === 0 && members.length > 1
        ? members.find((node) => node.name === MARKER_NAME && node.type === BOOLEAN)
        : undefined;
    const fields = members.filter((node) => node !== marker);
    return {
      name,
      nullable: marker !== undefined,
      type: { kind: "struct" },
      column: marker?.column,
      children: groupDottedNames(fields, path),
    };
  });
}

function collision(name: string, member: string): InvalidInputError {
  return new InvalidInputError(
    "MOSAIC_AMBIGUOUS_COLUMN",
    `column ${quote(name)} collides with the STRUCT that ${quote(`${name}.${member}`)} would make`,
    { hint: "read this file without dottedStructs" },
  );
}
