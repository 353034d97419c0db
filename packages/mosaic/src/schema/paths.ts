import { InvalidInputError, NotFoundError } from "@reelhouse/io";
import type { ColumnPath } from "../api.ts";
import { quote } from "../errors.ts";
import type { Node } from "./layout.ts";

const SEARCHES_WITHOUT_INDEX = 4;

/** Finds fields by path. Paths go through STRUCTs; an ARRAY or a MAP is a leaf. */
export class PathResolver {
  readonly #roots: readonly Node[];
  readonly #names = new Map<readonly Node[], Map<string, Node[]>>();
  #searches = 0;

  constructor(roots: readonly Node[]) {
    this.#roots = roots;
  }

  /** Every reading of the path, each as the nodes from the top level down. */
  readings(path: ColumnPath): Node[][] {
    return typeof path === "string"
      ? this.#byName(this.#roots, path)
      : this.#bySteps(this.#roots, path);
  }

  /** The one reading of the path: the field, and the STRUCTs around it from the top down. */
  resolve(path: ColumnPath): { node: Node; parents: Node[] } {
    const readings = this.readings(path);
    if (readings.length > 1) throw ambiguous(path, readings);
    const parents = readings[0] ?? [];
    const node = parents.pop();
    if (node) return { node, parents };
    const known = this.#roots.slice(0, 8).map(({ name }) => quote(name));
    const more = this.#roots.length - known.length;
    throw new NotFoundError("MOSAIC_UNKNOWN_COLUMN", `there is no column ${quote(path)}`, {
      hint: `the columns are ${known.join(", ")}${more > 0 ? ` and ${more} more` : ""}; a path can enter a STRUCT, but not an ARRAY or a MAP`,
    });
  }

  /** The tree cut down to the paths. Fields come in the order of their first mention. */
  project(paths: readonly ColumnPath[]): Node[] {
    interface Pick {
      whole: boolean;
      readonly fields: Map<Node, Pick>;
    }
    const root: Pick = { whole: false, fields: new Map() };
    for (const path of paths) {
      const { node, parents } = this.resolve(path);
      let pick = root;
      for (const step of [...parents, node]) {
        const next = pick.fields.get(step) ?? { whole: false, fields: new Map() };
        pick.fields.set(step, next);
        pick = next;
      }
      pick.whole = true;
    }
    const cut = ({ fields }: Pick): Node[] =>
      Array.from(fields, ([node, pick]) => (pick.whole ? node : { ...node, children: cut(pick) }));
    return cut(root);
  }

  #byName(siblings: readonly Node[], dotted: string): Node[][] {
    const found = this.#named(siblings, dotted).map((node) => [node]);
    for (let dot = dotted.indexOf("."); dot >= 0; dot = dotted.indexOf(".", dot + 1)) {
      for (const node of this.#named(siblings, dotted.slice(0, dot))) {
        if (node.type.kind !== "struct") continue;
        for (const rest of this.#byName(node.children, dotted.slice(dot + 1))) {
          found.push([node, ...rest]);
        }
      }
    }
    return found;
  }

  #bySteps(siblings: readonly Node[], [first, ...steps]: readonly string[]): Node[][] {
    if (first === undefined) return [];
    return this.#named(siblings, first).flatMap((node) => {
      if (steps.length === 0) return [[node]];
      if (node.type.kind !== "struct") return [];
      return this.#bySteps(node.children, steps).map((rest) => [node, ...rest]);
    });
  }

  #named(siblings: readonly Node[], name: string): Node[] {
    // Hashing thousands of names takes longer than a few searches through them.
    if (this.#searches++ < SEARCHES_WITHOUT_INDEX) {
      return siblings.filter((node) => node.name === name);
    }
    let names = this.#names.get(siblings);
    if (!names) {
      names = new Map();
      for (const node of siblings) {
        const same = names.get(node.name);
        if (same) same.push(node);
        else names.set(node.name, [node]);
      }
      this.#names.set(siblings, names);
    }
    return names.get(name) ?? [];
  }
}

function ambiguous(path: ColumnPath, readings: readonly Node[][]): InvalidInputError {
  const spelled = readings.map((nodes) => quote(nodes.map(({ name }) => name)));
  const hint =
    new Set(spelled).size > 1
      ? "give the path as an array of names, or ask for the whole STRUCT"
      : "the STRUCT has several fields of that name; ask for the whole STRUCT";
  return new InvalidInputError(
    "MOSAIC_AMBIGUOUS_COLUMN",
    `column ${quote(path)} could mean ${spelled.slice(0, 8).join(" or ")}`,
    { hint },
  );
}
