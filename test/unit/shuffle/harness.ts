import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";
import { compareKeys } from "../../../shared/api/key-order.ts";
import { DEFAULT_SETTINGS } from "../../../shared/api/settings.ts";
import { ReduceInput } from "../../../shared/shuffle/read/reduce-input.ts";
import { MapOutput } from "../../../shared/shuffle/write/map-output.ts";

const root = mkdtempSync(join(tmpdir(), "fanfold-shuffle-"));
afterAll(() => rmSync(root, { recursive: true }));

export function shuffleOf(job, { reducers = 1, boundaries, ...settings } = {}) {
  const counters = {
    mapOutputRecords: 0,
    mapOutputBytes: 0,
    combineInputRecords: 0,
    combineOutputRecords: 0,
    spills: 0,
    spilledRecords: 0,
    mergePasses: 0,
    shuffleBytes: 0,
    reduceInputGroups: 0,
    reduceInputRecords: 0,
  };
  const tempDir = mkdtempSync(join(root, "task-"));
  return { job, reducers, boundaries, tempDir, counters, settings: { ...DEFAULT_SETTINGS, ...settings } };
}

/** One map's segments. */
export function mapSegments(shuffle, pairs) {
  const output = new MapOutput(shuffle);
  try {
    for (const [key, value] of pairs) output.emit(key, value);
    output.finish();
    return Array.from({ length: shuffle.reducers }, (_, partition) =>
      Buffer.concat(Array.from(output.segment(partition), (chunk) => Buffer.from(chunk))),
    );
  } finally {
    output.close();
  }
}

/** A reducer that has fetched the segments from a store which passes each through `damage`. */
export async function reducerOf(shuffle, segments, damage = (bytes) => bytes) {
  const store = {
    async *read(path) {
      yield damage(Buffer.from(segments[Number(path.split("/").at(-1))]));
    },
  };
  const input = new ReduceInput(shuffle);
  await input.fetch(
    store,
    segments.map((bytes, map) => ({ path: `s3://work/${map}`, start: 0, end: bytes.length })),
  );
  return input;
}

/** Groups if the job has `reduce`, else pairs. */
export function drain(input, job) {
  const found = [];
  try {
    if (job.reduce) while (input.next()) found.push([input.key, [...input.values]]);
    else while (input.nextPair()) found.push([input.key, input.value]);
  } finally {
    input.close();
  }
  return found;
}

export async function runShuffle(job, maps, options) {
  const shuffle = shuffleOf(job, options);
  const outputs = maps.map((pairs) => mapSegments(shuffle, pairs));
  const parts = [];
  for (let partition = 0; partition < shuffle.reducers; partition++) {
    const segments = outputs.map((output) => output[partition]);
    parts.push(drain(await reducerOf(shuffle, segments), job));
  }
  return { parts, ...shuffle };
}

/** The order of keys, worked out with no encoding. */
export function compareInOrder(a, b, order) {
  if (order === "desc") return compareKeys(b, a);
  if (!Array.isArray(order) || Array.isArray(a) !== Array.isArray(b)) return compareKeys(a, b);
  if (!Array.isArray(a)) return compareInOrder(a, b, order[0]);
  for (let i = 0; i < a.length && i < b.length; i++) {
    const sign = compareInOrder(a[i], b[i], order[i]);
    if (sign !== 0) return sign;
  }
  return a.length - b.length;
}

/** The shuffle in memory. */
export function plainGroups(pairs, { order, groupBy }) {
  const groups = [];
  for (const [key, value] of pairs.toSorted(([a], [b]) => compareInOrder(a, b, order))) {
    const group = groupBy ? key.slice(0, groupBy) : key;
    if (groups.length === 0 || compareKeys(groups.at(-1)[0], group) !== 0) groups.push([group, []]);
    groups.at(-1)[1].push(value);
  }
  return groups;
}
