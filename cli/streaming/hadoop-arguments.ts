import { statSync } from "node:fs";
import { normalize, resolve } from "node:path";
import { commandWords } from "../../shared/api/streaming/command-words.ts";
import { isHadoopClass, javaClassRefused } from "../../shared/api/streaming/java-classes.ts";
import { presentName } from "../../shared/api/streaming/property-names.ts";
import { shipmentOf } from "../../shared/api/streaming/shipments.ts";
import type { StreamingOptions } from "../../shared/api/streaming/streaming.ts";
import { UsageError } from "../../shared/base/errors.ts";

/** How many values a flag takes. */
const FLAGS = {
  none: "lazyOutput verbose debug background",
  one: "D jobconf output mapper reducer combiner partitioner numReduceTasks cmdenv files archives inputformat outputformat io fs dfs jt mapdebug reducedebug",
  several: "input file cacheFile cacheArchive",
};

const REFUSED = new Map([
  ["libjars", "Fanfold runs no Java. Leave it out."],
  ["inputreader", "Records are lines. Put them together in the mapper."],
  ["conf", "Give each property with -D."],
  ["additionalconfspec", "Give each property with -D."],
]);

/** Flags that only set a property. */
const PROPERTY_FLAGS = {
  fs: "fs.defaultFS",
  dfs: "fs.defaultFS",
  jt: "yarn.resourcemanager.address",
  io: "stream.map.output",
  mapdebug: "mapreduce.map.debug.script",
  reducedebug: "mapreduce.reduce.debug.script",
};

export interface HadoopCommand {
  readonly inputs: string[];
  readonly output: string;
  /** Its paths are absolute. */
  readonly options: StreamingOptions;
}

/** Reads the arguments of `hadoop jar hadoop-streaming.jar`. Shipped files are found from `folder`. */
export function parseHadoopArguments(args: readonly string[], folder: string): HadoopCommand {
  const flags = flagsIn(args);
  const all = (...names: string[]): string[] => flags.flatMap(([name, values]) => (names.includes(name) ? values : []));
  // Of a flag that is given twice, Hadoop takes the first.
  const one = (name: string): string | undefined => all(name)[0];
  const output = one("output");
  if (output === undefined || one("input") === undefined) throw new UsageError("Give -input and -output. See -help.");
  checkFormat("-inputformat", one("inputformat"), "TextInputFormat");
  checkFormat("-outputformat", one("outputformat"), "TextOutputFormat");

  const [mapper, combiner, reducer] = [one("mapper"), one("combiner"), one("reducer")];
  const properties = Object.fromEntries([
    ...[...all("D"), ...all("jobconf")].map((given) => assignment("-D", given)),
    ...Object.entries(PROPERTY_FLAGS).flatMap(([flag, property]) => all(flag).map((value) => [property, value])),
  ]);
  const shipped = (kind: "files" | "archives", ...aliases: string[]): string[] => {
    const named = Object.keys(properties).filter((name) =>
      [`tmp${kind}`, `mapreduce.job.cache.${kind}`].includes(presentName(name)),
    );
    const lists = [...all(kind, ...aliases), ...named.map((name) => properties[name] as string)];
    for (const name of named) delete properties[name];
    return lists.flatMap((list) => list.match(/[^,]+/g) ?? []).map((entry) => absolute(entry.trim(), folder));
  };
  const files = shipped("files", "file", "cacheFile");
  const archives = shipped("archives", "cacheArchive");
  files.push(...scriptsIn([mapper, combiner, reducer], [...files, ...archives], folder));

  const reducers = one("numReduceTasks");
  if (reducers !== undefined && !/^\d+$/.test(reducers)) {
    throw new UsageError(`-numReduceTasks must be a whole number, not "${reducers}".`);
  }
  return {
    // A comma separates paths, but not within a glob's braces.
    inputs: all("input").flatMap((list) => list.split(/,(?![^{]*\})/).map(location)),
    output: location(output),
    options: {
      ...{ mapper, combiner, reducer, files, archives, properties },
      partitioner: one("partitioner"),
      reducers: reducers === undefined ? undefined : Number(reducers),
      env: Object.fromEntries(all("cmdenv").flatMap(variablesIn)),
      lazyOutput: flags.some(([name]) => name === "lazyOutput"),
    },
  };
}

function flagsIn(args: readonly string[]): [name: string, values: string[]][] {
  const left = args.flatMap((word) => (/^-D[^=\s]+=/.test(word) ? ["-D", word.slice(2)] : word));
  const flags: [string, string[]][] = [];
  for (let word = left.shift(); word !== undefined; word = left.shift()) {
    const name = /^--?(\w+)$/.exec(word)?.[1] ?? "";
    const [takes] = Object.entries(FLAGS).find(([, names]) => names.split(" ").includes(name)) ?? [];
    if (REFUSED.has(name)) throw new UsageError(`${word} is not supported. ${REFUSED.get(name)}`);
    if (!takes) {
      const hint = word.startsWith("-") ? "See -help." : "Put a command that has several words in quotes.";
      throw new UsageError(`${word} is not a flag of Hadoop Streaming. ${hint}`);
    }
    const values = left.splice(0, takes === "none" ? 0 : 1);
    if (takes !== "none" && values.length === 0) throw new UsageError(`${word} needs a value.`);
    while (takes === "several" && left[0]?.startsWith("-") === false) values.push(left.shift() as string);
    flags.push([name, values]);
  }
  return flags;
}

function assignment(flag: string, given: string): [name: string, value: string] {
  const at = given.indexOf("=");
  if (at < 1) throw new UsageError(`${flag} ${given} must be written as name=value.`);
  return [given.slice(0, at).trim(), given.slice(at + 1)];
}

/** Hadoop takes `A=1 B=2` for two variables. */
function variablesIn(given: string): [string, string][] {
  return given.split(/ +(?=\w+=)/).map((each) => assignment("-cmdenv", each));
}

function checkFormat(flag: string, name: string | undefined, known: string): void {
  if (name !== undefined && !isHadoopClass(name, known)) throw javaClassRefused(flag, name, `It knows ${known}.`);
}

function absolute(entry: string, folder: string): string {
  const { path, name } = shipmentOf(entry, false);
  return `${resolve(folder, path)}#${name}`;
}

/** Hadoop on one machine runs commands in the current folder, so they may name files there that no flag ships. */
function scriptsIn(commands: readonly (string | undefined)[], shipped: readonly string[], folder: string): string[] {
  const taken = new Set(shipped.map((entry) => shipmentOf(entry, false).name.split("/")[0]));
  const words = commands.flatMap((command) => commandWords(command ?? "").map((word) => normalize(word)));
  const isInFolder = (word: string): boolean =>
    /^(?!\.\.\/)[\p{L}\p{N}_.][\p{L}\p{N}_./ +-]{0,80}$/u.test(word) && isFile(resolve(folder, word));
  return words
    .filter((word) => !taken.has(word.split("/")[0]) && isInFolder(word))
    .map((word) => `${resolve(folder, word)}#${word}`);
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    // Most words are no path at all.
    return false;
  }
}

function location(given: string): string {
  if (/^(hdfs|viewfs|webhdfs|gs|wasbs?|abfss?):/.test(given)) {
    throw new UsageError(`Fanfold cannot reach ${given}. Give a path on this machine, or an s3:// URL.`);
  }
  // The last keeps a folder such as dt=2026 from being taken for the name of an input.
  return given
    .replace(/^s3[an]:/, "s3:")
    .replace(/^file:(\/\/)?/, "")
    .replace(/^(?=[\w-]+=)/, "./");
}
