import { objectCode } from "../../../../formats/columns/object-code.ts";
import type { Code } from "../code.ts";
import { fieldCode } from "../code.ts";
import { hasJust } from "../exchanges/packing.ts";

type Row = Record<string, unknown>;

/** Rows of more shapes than this are spread as usual. */
const MOST_SHAPES = 8;

/** V8 keeps a literal of more fields as a hash table, which gains nothing. */
const MOST_FIELDS = 120;

interface Shaped {
  readonly first: readonly string[];
  readonly second: readonly string[];
  make(first: Row, second: Row): Row;
}

/** Gives the value of a field that both rows have. */
export type Choice = (first: unknown, second: unknown, name: string) => unknown;

/** Makes `{ ...first, ...second }` by a literal that is written for their fields, which is many times faster. */
export class Spreader {
  private readonly code: Code;
  private readonly choose: Choice;
  private readonly shapes: Shaped[] = [];

  constructor(code: Code, choose: Choice) {
    this.code = code;
    this.choose = choose;
  }

  spread(first: Row, second: Row): Row {
    const { shapes } = this;
    for (let at = 0; at < shapes.length; at++) {
      const shaped = shapes[at]!;
      if (hasJust(first, shaped.first) && hasJust(second, shaped.second)) return shaped.make(first, second);
    }
    if (shapes.length < MOST_SHAPES) this.learn(Object.keys(first), Object.keys(second));
    const row = { ...first, ...second };
    for (const name of Object.keys(second))
      if (Object.hasOwn(first, name)) row[name] = this.choose(first[name], second[name], name);
    return row;
  }

  private learn(first: readonly string[], second: readonly string[]): void {
    if (first.length + second.length > MOST_FIELDS) return;
    const codeOf = (name: string): string => {
      const [mine, theirs] = [fieldCode("first", name), fieldCode("second", name)];
      if (!first.includes(name) || !second.includes(name)) return first.includes(name) ? mine : theirs;
      return this.code.write`${this.choose}(${mine}, ${theirs}, ${JSON.stringify(name)})`;
    };
    const literal = objectCode([...new Set([...first, ...second])].map((name) => [name, codeOf(name)]));
    this.shapes.push({ first, second, make: this.code.compile(`(first, second) => (${literal})`) });
  }
}
