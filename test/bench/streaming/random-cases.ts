import { seededDraw } from "../../../shared/base/seeded-draw.ts";

export interface RandomCase {
  /** All but `-input` and `-output`. */
  readonly args: string[];
  /** One byte to a character. */
  readonly input: string;
}

const bytesOf = (text: string): string => Buffer.from(text).toString("latin1");
const WORDS = ["a", "ab", "abc", "b", "B", "zeta", "é", "梨", "\u{1F600}", "～", "x y", "\x01", "\0"].map(bytesOf);
const ODD_WORDS = [...WORDS, "", "\xff", "caf\xe9"];
const AGGREGATES =
  "LongValueSum LongValueMax LongValueMin DoubleValueSum StringValueMax StringValueMin UniqValueCount ValueHistogram";

/**
 * Hadoop's order of keys that compare equal is an accident of its sort, and its comparator contradicts itself if two
 * keys both lack a range, or if a numeric range runs on from a fraction into text. So the cases here avoid those three.
 */
export function randomCase(seed: number): RandomCase {
  let draws = seed * 100_000;
  const below = (bound: number): number => Math.floor(seededDraw(draws++) * bound);
  const pick = <Item>(items: readonly Item[]): Item => items[below(items.length)]!;
  const times = <Item>(count: number, make: (index: number) => Item): Item[] =>
    Array.from({ length: count }, (_, i) => make(i));
  const properties: Record<string, string | number> = {};
  const args = ["-mapper", "cat", "-numReduceTasks", `${1 + below(4)}`];
  const finish = (lines: string[]): RandomCase => ({
    args: [...Object.entries(properties).flatMap(([name, value]) => ["-D", `${name}=${value}`]), ...args],
    input: lines.map((line) => line + pick(["\n", "\n", "\r\n"])).join(""),
  });

  if (seed % 10 === 0) {
    const aggregateLine = (): string => {
      const type = pick(AGGREGATES.split(" "));
      const number = (below(2000) - 1000) * (type.startsWith("Double") ? pick([1 / 4, 2 ** -14, 2 ** 16]) : 1);
      return `${type}:${pick(["k", "m:n", bytesOf("é")])}\t${/^(Long|Double)/.test(type) ? number : pick(WORDS)}`;
    };
    args.push("-reducer", "aggregate");
    return finish(times(80, aggregateLine));
  }

  const compares = below(3) > 0;
  const separator = pick(compares ? ["\t", "\t", ",", ":", "|"] : ["\t", ".", ",", "::"]);
  const fields = 1 + below(4);
  const whole = (): string => `${below(pick([4, 40, 4000])) - pick([0, 0, 20])}`;
  const kinds = times(fields, () => pick(["word", "whole", separator === "." ? "whole" : "decimal", "large"] as const));
  const cells = {
    word: () => pick(compares ? WORDS : ODD_WORDS),
    whole,
    decimal: () => whole() + pick(["", ".5", ".25", ".125", ".05", ".9"]),
    large: () => pick(["", "-"]) + pick(["123456789012345678", "9007199254740993"]) + below(30),
  };
  // The last field of a key makes it unique.
  const lines = times(5 + below(60), (row) => {
    const key = [...kinds.map((kind) => cells[kind]()), `${100 + ((row * 37) % 101)}`];
    const short = compares || below(4) > 0 ? key : key.slice(-1 - below(fields));
    return [...short, ...(short === key ? times(below(3), () => pick(ODD_WORDS)) : [])].join(separator);
  });
  properties["stream.map.output.field.separator"] = separator;
  properties["stream.num.map.output.key.fields"] = fields + 1;
  properties[pick(["mapreduce.map.output.key.field.separator", "map.output.key.field.separator"])] = separator;
  const inPackage = (name: string): string =>
    `org.apache.hadoop.${pick(["mapred.lib", "mapreduce.lib.partition"])}.${name}`;

  if (compares) {
    const range = (): string => {
      const field = 1 + below(fields);
      const flags = kinds[field - 1] === "word" ? pick(["", "r"]) : pick(["n", "nr", "rn", "n", "r", ""]);
      const runsOn = kinds[field - 1] === "decimal" && kinds.slice(field).some((kind) => /word|decimal/.test(kind));
      const toKeyEnd = `-k${field}${runsOn ? flags.replace("n", "") : flags}`;
      const bytes = `-k${field}.1,${field}.${1 + below(3)}${flags.replace("n", "")}`;
      const others = [`-k${field}${flags},${field}`, `-k ${field},${field}${flags}`, bytes];
      return pick([`-k${field},${field}${flags}`, toKeyEnd, pick(others)]);
    };
    const options = [
      pick(["", "", "-r"]),
      ...times(1 + below(3), range),
      `-k${fields + 1},${fields + 1}${pick(["n", "nr", ""])}`,
    ];
    properties[pick(["mapreduce.job.output.key.comparator.class", "mapred.output.key.comparator.class"])] =
      inPackage("KeyFieldBasedComparator");
    properties[pick(["mapreduce.partition.keycomparator.options", "mapred.text.key.comparator.options"])] =
      options.join(" ");
  }
  if (below(4) > 0) {
    const position = (): string => `${1 + below(fields + 2)}${pick(["", "", `.${1 + below(4)}`])}`;
    const ranges = times(below(3), () => `-k${position()}${pick(["", `,${position()}`, `,${position()}`])}`);
    if (below(6) === 0) properties["num.key.fields.for.partition"] = 1 + below(3);
    else if (ranges.length > 0) properties["mapreduce.partition.keypartitioner.options"] = ranges.join(" ");
    args.push("-partitioner", "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner");
  }
  if (below(3) === 0) properties["stream.reduce.input.field.separator"] = pick([",", "=>"]);
  if (below(3) === 0) properties["stream.reduce.output.field.separator"] = pick([",", "a", "=>"]);
  if (below(3) === 0) properties["stream.num.reduce.output.key.fields"] = 1 + below(3);
  if (below(4) === 0) properties["mapreduce.output.textoutputformat.separator"] = pick([";", "--"]);
  args.push("-reducer", pick(["cat", "cat", "cat", "cat", "org.apache.hadoop.mapred.lib.IdentityReducer", "NONE"]));
  return finish(lines);
}
