import { InvalidInputError } from "@reelhouse/io";
import { type Document, isMap, isSeq, parseDocument } from "yaml";
import { DATA_FILES, DEFAULT_FRONT_MATTER } from "../../model/card.ts";

/** Where the Hub's client looks for it. It may be empty. */
const FRONT_MATTER = /^\s*---[ \t]*\r?\n([\s\S]*?\r?\n)??---[ \t]*(?:\r?\n|$)/;

export function cardInvalid(file: string, problem: string): InvalidInputError {
  return new InvalidInputError("CARD_INVALID", `the card ${problem}`, {
    file,
    hint: file.startsWith("hf:")
      ? "correct it on the Hub"
      : "correct it, and store it with `reelhouse file put <ref> README.md <file>`",
  });
}

/** The YAML at the top of a card. Its text changes only if a value does. */
export class FrontMatter {
  /** The rest of the card. */
  readonly body: string;
  readonly #file: string;
  readonly #text: string;
  readonly #document: Document;
  #changed = false;

  constructor(card: string, file: string) {
    const [text = "", yaml = ""] = FRONT_MATTER.exec(card) ?? [];
    this.body = card.slice(text.length);
    this.#file = file;
    this.#text = text;
    // Every scalar is read as its text, so that `no`, `1.10` and `007` are written as they were.
    this.#document = parseDocument(yaml, { schema: "failsafe", customTags: ["null"] });
    const { contents, errors } = this.#document;
    if (errors.length > 0 || (contents && !isMap(contents))) {
      const cause = errors[0]?.message.split("\n")[0]?.replace(/:$/, "") ?? "it has no keys";
      throw cardInvalid(file, `has front matter that is not valid: ${cause}`);
    }
  }

  /** An alias may lead nowhere, or to itself. */
  #guarded<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      const cause = String(error).split("\n")[0];
      throw cardInvalid(this.#file, `has front matter that is not valid: ${cause}`);
    }
  }

  /** Each key with its value as JSON. */
  values(): Map<string, string> {
    return this.#guarded(() => {
      const entries = Object.entries(this.#document.toJS() ?? {});
      return new Map(entries.map(([key, value]) => [key, JSON.stringify(value)]));
    });
  }

  /** Takes a key as another card has it, or lacks it. */
  take(key: string, from: FrontMatter): void {
    if (this.values().get(key) === from.values().get(key)) return;
    if (from.values().has(key)) this.#document.set(key, from.#document.get(key, true));
    else this.#document.delete(key);
    this.#changed = true;
  }

  #addTo(key: string, item: unknown): void {
    const document = this.#document;
    const node = document.get(key, true);
    if (isSeq(node)) node.add(document.createNode(item));
    else {
      const held = JSON.parse(this.values().get(key) ?? "null");
      const items = Array.isArray(held) ? held : held === null ? [] : [node];
      document.set(key, document.createNode([...items, item]));
    }
    this.#changed = true;
  }

  /** With what LeRobot's own cards have, by which the Hub lists the dataset and shows its rows. */
  forLeRobot(): string {
    const values = this.values();
    if (values.size === 0 && !this.#text.includes("#")) return DEFAULT_FRONT_MATTER;
    const has = (key: string, text: string) => values.get(key)?.includes(JSON.stringify(text));
    if (!has("task_categories", "robotics")) this.#addTo("task_categories", "robotics");
    if (!has("tags", "LeRobot")) this.#addTo("tags", "LeRobot");
    const name = ["default", "lerobot"].find((one) => !has("configs", one));
    if (name && !has("configs", DATA_FILES)) {
      this.#addTo("configs", { config_name: name, data_files: DATA_FILES });
    }
    if (!this.#changed) return this.#text.endsWith("\n") ? this.#text : `${this.#text}\n`;
    const options = { lineWidth: 0, indentSeq: false, flowCollectionPadding: false };
    return `---\n${this.#guarded(() => this.#document.toString(options))}---\n`;
  }
}
