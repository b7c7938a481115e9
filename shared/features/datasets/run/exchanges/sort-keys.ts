import type { Ordering, Step } from "../../../../api/datasets/steps.ts";
import type { Order, Scalar } from "../../../../api/key.ts";
import { checkKey, compareKeys } from "../../../../api/key-order.ts";
import type { StepRun } from "../step-run.ts";

// Null is the least key. To come last in an ascending order too, a value there follows a flag that says whether it is null.

/** For each element of a sort key. */
export function elementOrders(order: Ordering): Order[] {
  return order.flatMap(([, direction]) => (direction === "asc" ? ["asc", "asc"] : ["desc"]));
}

/** The names of the fields in a sort key, with undefined for a flag. It begins with the values of `names`. */
export function elementNames(names: readonly string[], order: Ordering): (string | undefined)[] {
  return [...names, ...order.flatMap(([name, direction]) => (direction === "asc" ? [undefined, name] : [name]))];
}

/** Statements that read a row's fields, and then the code of each element of its key. */
export function sortKeyCode(
  run: StepRun,
  step: Step,
  names: readonly string[],
  order: Ordering,
): { read: string; elements: string[] } {
  const own = order.flatMap(([, direction], at) => {
    const value = `v${names.length + at}`;
    return direction === "asc" ? [`${value} === null`, value] : [value];
  });
  const read = run.read(step, "key", [...names, ...order.map(([name]) => name)]);
  return { read, elements: [...names.map((_, at) => `v${at}`), ...own] };
}

/** The order in which a step gives its rows, if it has one. */
export function orderOf(step: Step): Ordering {
  const sorting = step.kind === "limit" ? step.input : step;
  return sorting.kind === "orderBy" ? sorting.order : [];
}

/** Keeps the first `count` of some keyed values. Of equal keys, the earlier stays. */
export class Leaders {
  private readonly count: number;
  private readonly signs: readonly number[];
  private entries: (readonly [key: Scalar[], value: unknown])[] = [];
  /** Once there are enough: the key that a later one must come before. */
  private last: Scalar[] | undefined;

  constructor(count: number, order: Ordering) {
    this.count = count;
    this.signs = elementOrders(order).map((direction) => (direction === "asc" ? 1 : -1));
  }

  /** Ask before `add`. */
  admits(key: Scalar[]): boolean {
    checkKey(key, "orderBy()");
    return this.count > 0 && (!this.last || this.compare(key, this.last) < 0);
  }

  add(key: Scalar[], value: unknown): void {
    if (this.entries.push([key, value]) >= 2 * this.count + 64) this.sorted();
  }

  sorted(): Leaders["entries"] {
    this.entries = this.entries.sort(([a], [b]) => this.compare(a, b)).slice(0, this.count);
    if (this.entries.length === this.count) this.last = this.entries.at(-1)?.[0];
    return this.entries;
  }

  private compare(a: Scalar[], b: Scalar[]): number {
    for (let at = 0; at < a.length; at++) {
      const order = compareKeys(a[at]!, b[at]!);
      if (order !== 0) return order * this.signs[at]!;
    }
    return 0;
  }
}
