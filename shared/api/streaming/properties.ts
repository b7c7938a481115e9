import { UsageError } from "../../base/errors.ts";
import { presentName } from "./property-names.ts";

/** Any other property is the job's own, and only there for its scripts to read. */
const HADOOP_PROPERTY = /^(mapred|mapreduce|stream|yarn|dfs|fs|io|ipc|hadoop|tez)\./;

/** Java classes, and other ways of reading or skipping records. A file system's or a cluster's classes change nothing. */
const CHANGES_RESULT =
  /^(mapred|mapreduce|stream)\.(?!.*(committer|shuffle|collector)).*\.class$|^stream\.recordreader\.|^textinputformat\.record\.delimiter$|linerecordreader\.(line\.)?maxlength$|\.skip\.(max|.*\.max\.skip)|aggregate\.max\.num\.unique\.values$|^mapred\.textoutputformat\.ignoreseparator$/;

/** Properties of which only Hadoop's default is supported. */
const FIXED: readonly (readonly [name: RegExp, value: string])[] = [
  [/^stream\.(map|reduce)\.(input|output)$/, "text"],
  [/^stream\.map\.input\.ignoreKey$/, "true"],
];

/** A job's `-D` properties. It remembers which have been read, so that none of the rest is dropped in silence. */
export class Properties {
  readonly all: Readonly<Record<string, string>>;
  private readonly unread: Set<string>;
  private readonly givenNames: Map<string, string>;

  constructor(given: Readonly<Record<string, string | number | boolean>>) {
    this.all = Object.fromEntries(Object.entries(given).map(([name, value]) => [presentName(name), String(value)]));
    this.givenNames = new Map(Object.keys(given).map((name) => [presentName(name), name]));
    this.unread = new Set(this.givenNames.keys());
  }

  /** As the user wrote it. */
  nameOf(name: string): string {
    return this.givenNames.get(name) ?? name;
  }

  text(name: string): string | undefined {
    this.unread.delete(name);
    return this.all[name];
  }

  number(name: string): number | undefined {
    return this.checked(name, /^\d*\.?\d+$/, "a number", Number);
  }

  count(name: string): number | undefined {
    return this.checked(name, /^\d+$/, "a whole number", Number);
  }

  flag(name: string): boolean | undefined {
    return this.checked(name, /^(true|false)$/i, "true or false", (text) => text.toLowerCase() === "true");
  }

  /** One at which lines or keys are cut. */
  separator(name: string): string {
    const separator = this.text(name) ?? "\t";
    if (separator === "") throw new UsageError(`${this.nameOf(name)} is empty. Give a separator, or leave it out.`);
    return separator;
  }

  /** Call last. Refuses what would change the result, and returns the names of Hadoop's other properties. */
  ignoreRest(): string[] {
    for (const name of this.unread) {
      const value = this.all[name]!.trim().toLowerCase();
      const isChanged = FIXED.some(([fixed, only]) => fixed.test(name) && value !== only);
      if (!isChanged && !CHANGES_RESULT.test(name)) continue;
      throw new UsageError(
        `The property ${this.nameOf(name)}=${this.all[name]} would change the result, and Fanfold does not support it. ` +
          "Leave it out, and do that work in the mapper or the reducer.",
      );
    }
    return [...this.unread].filter((name) => HADOOP_PROPERTY.test(name)).map((name) => this.nameOf(name));
  }

  private checked<Value>(name: string, form: RegExp, kind: string, parse: (text: string) => Value): Value | undefined {
    const text = this.text(name)?.trim();
    if (text === undefined) return undefined;
    if (form.test(text)) return parse(text);
    throw new UsageError(`${this.nameOf(name)} must be ${kind}, not "${text}".`);
  }
}
