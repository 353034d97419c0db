/** Keeps the results of the loads that were asked for last. A load that fails is forgotten. */
export class Recent<T> {
  readonly #capacity: number;
  readonly #results = new Map<string, Promise<T>>();

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  get(key: string, load: () => Promise<T>): Promise<T> {
    const result = this.#results.get(key) ?? load();
    this.#results.delete(key);
    this.#results.set(key, result);
    for (const oldest of this.#results.keys()) {
      if (this.#results.size <= this.#capacity) break;
      this.#results.delete(oldest);
    }
    result.catch(() => this.#results.get(key) === result && this.#results.delete(key));
    return result;
  }
}
