const MOST_KEPT = 2000;

interface Compiled {
  readonly made: unknown;
  /** Gives the variables that it sees their values, by their numbers. */
  see(values: readonly unknown[]): void;
}

/**
 * By their source, the functions that no task is using. The next task gets the very same ones, with other values in
 * their variables, since V8 would drop the code that it has optimised for one closure when it meets another.
 */
const idle = new Map<string, Compiled>();

/**
 * Writes one task's code. Code that is written for a stage has its own call sites, so V8 can inline the user's functions
 * there, its rows keep one shape, and most of them are never allocated.
 */
export class Code {
  private readonly owner: string;
  private readonly numbers = new Map<unknown, number>();
  private readonly compiled = new Map<string, Compiled>();

  /** `owner` keeps equal code for two stages apart. */
  constructor(owner: string) {
    this.owner = owner;
  }

  /** A template's tag. Strings and numbers are code themselves, and an object or a function becomes a variable that holds it. */
  readonly write = (parts: TemplateStringsArray, ...values: readonly (string | number | boolean | object)[]): string =>
    String.raw(parts, ...values.map((value) => (Object(value) === value ? this.variableOf(value) : value)));

  private variableOf(value: unknown): string {
    if (!this.numbers.has(value)) this.numbers.set(value, this.numbers.size);
    return `$${this.numbers.get(value)}`;
  }

  /** Evaluates the code of a function. It works until `release`. */
  compile<Made>(expression: string): Made {
    const variables = [...new Set(expression.match(/\$(0|[1-9]\d*)\b/g))];
    const source = `"use strict"; /* ${this.owner} ${this.compiled.size} */ var ${["made", ...variables]};
      made = ${expression};
      return { made, see(values) { ${variables.map((name) => `${name} = values[${name.slice(1)}];`).join(" ")} } };`;
    const compiled = idle.get(source) ?? (new Function(source)() as Compiled);
    idle.delete(source);
    this.compiled.set(source, compiled);
    compiled.see([...this.numbers.keys()]);
    return compiled.made as Made;
  }

  /** Call once nothing will call its functions any more. */
  release(): void {
    if (idle.size > MOST_KEPT) idle.clear();
    for (const [source, compiled] of this.compiled) {
      compiled.see([]);
      idle.set(source, compiled);
    }
  }
}

/** The code for an own field of an object. A name only ever enters code as a string literal. */
export function fieldCode(object: string, name: string): string {
  const [text, read] = [JSON.stringify(name), `${object}[${JSON.stringify(name)}]`];
  return name in Object.prototype ? `(Object.hasOwn(${object}, ${text}) ? ${read} : undefined)` : read;
}

/** Statements that see the value of an expression as `row`, though the expression may see another `row`. */
export function withRow(expression: string, statements: string): string {
  return `{ const nextRow = ${expression}; { const row = nextRow; ${statements} } }`;
}
