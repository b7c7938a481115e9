import type { Step, StepOf } from "../../../../api/datasets/steps.ts";
import { inputsOfStep } from "../../../../api/datasets/steps.ts";
import { Decimal } from "../../../../api/values/decimal.ts";
import { newCounters } from "../../../../ledger/counters.ts";
import { readList } from "../../../../ledger/json-lines.ts";
import type { Attempt } from "../../../../seams/attempt.ts";
import { shuffleOf } from "../../../../seams/attempt.ts";
import { writeValue } from "../../../../shuffle/codec/value-writer.ts";
import { rangeBytes } from "../../../../shuffle/read/fetch.ts";
import { mergeSegments } from "../../../../shuffle/read/merged-groups.ts";
import { heapBytes } from "../../../../shuffle/write/heap-bytes.ts";
import type { Range } from "../../../../store/store.ts";
import { readAll } from "../../../../store/store.ts";
import type { PartitionSegments } from "../../../exchange/map-outputs.ts";
import { segmentsOf } from "../../../exchange/map-outputs.ts";
import { JoinCounter, stepComesFromCsv } from "../../../join/join-keys.ts";
import { JoinTable } from "../../../join/join-table.ts";
import { storeBits } from "../../../join/join-tally.ts";
import { Probes } from "../../../join/probes.ts";
import { numberOfKey } from "../../../join/whole-keys.ts";
import type { HeldSide } from "../../planning/notes.ts";
import { asksOnly, type Exchange, keeps } from "../../planning/stages.ts";
import type { Code } from "../code.ts";
import { copyOf, Packing } from "../exchanges/packing.ts";
import type { PairWriter } from "../exchanges/pair-writer.ts";
import { plainKey } from "../exchanges/pair-writer.ts";
import type { Receiver, Sender, StepRun } from "../step-run.ts";
import { RowMerger } from "./row-merger.ts";

type Join = StepOf<"join">;

/** Statements that declare `key` for a row of one side. It is undefined if it matches nothing. */
function keyOfSide(run: StepRun, join: Join, side: number, use = "side"): string {
  const names = join.on.map((pair) => pair[side]!);
  const isFromCsv = stepComesFromCsv(inputsOfStep(join)[side]!);
  const missing = names.map((_, at) => `v${at} === null${isFromCsv ? ` || v${at} === ""` : ""}`).join(" || ");
  const key = names.length === 1 ? "v0" : `[${names.map((_, at) => `v${at}`)}]`;
  return `${run.read(join, `${use}-${side}`, names)} const key = ${names.length === 0 ? 0 : `${missing} ? undefined : ${key}`};`;
}

/** A statement that checks the type of `key`. Most keys have the very type of the last, which is quick to tell. */
function typeCheck({ write }: Code, counter: JoinCounter, join: Join, side: number): string {
  const check = write`${counter}.checkType(key, ${JSON.stringify(sideName(join, side))});`;
  return join.on.length === 1 ? write`if (typeof key !== ${counter}.plainType) ${check}` : check;
}

function sideName({ on }: Join, side: number): string {
  return on.map((pair) => pair[side]).join(", ");
}

/** Puts the rows of one side into its shuffle. */
export function sideSender(run: StepRun, exchange: Exchange, pairs: PairWriter): Sender {
  const [join, side] = [exchange.to as Join, exchange.side!];
  const { write } = run.code;
  const counter = new JoinCounter();
  const onlyKeys = side === 1 && asksOnly(join);
  const value = onlyKeys ? write`${writeValue}(out, true, 0);` : new Packing(run.code, exchange).encode();
  const names = new Set<string>();
  const noteNames = write`for (const name in row) if (!${names}.has(name) && row[name] !== undefined) ${names}.add(name);`;
  // How many repeats are dropped depends on the splits, so the size is that of all keys.
  const [rows, keyBytes] = [new Float64Array(1), new Float64Array(1)];
  // A kept row with no key goes under one that no row of the other side can have.
  const key = `key === undefined ? ${side === 0 ? "null" : "[null]"} : ${join.on.length === 1 ? write`${plainKey}(key)` : "key"}`;
  return {
    code: write`${keyOfSide(run, join, side)}
      ${rows}[0]++;
      ${keeps(join, 1 - side) && !asksOnly(join) ? noteNames : ""}
      if (${keeps(join, side) ? "true" : "key !== undefined"}) ${pairs.put(key, value, onlyKeys)}
      if (key !== undefined) {
        ${onlyKeys ? write`${keyBytes}[0] += ${heapBytes}(key, 0) / 2;` : ""}
        ${typeCheck(run.code, counter, join, side)}
      }`,
    note(bytes) {
      const { key } = counter.tally();
      run.notes.sides[exchange.name] = {
        rows: rows[0]!,
        bytes: onlyKeys ? keyBytes[0]! : bytes,
        names: [...names],
        key,
      };
    },
  };
}

/** The tables of this process's last task. Steps get only copies of their rows, so they cannot have changed. */
let kept = new Map<string, JoinTable>();

export async function heldTables(attempt: Attempt, held: readonly HeldSide[]): Promise<JoinTable[]> {
  const earlier = kept;
  kept = new Map(held.flatMap(({ partitions: { path } }) => (earlier.has(path) ? [[path, earlier.get(path)!]] : [])));
  const own = kept;
  earlier.clear();
  for (const side of held)
    if (!own.has(side.partitions.path)) own.set(side.partitions.path, await fetchTable(attempt, side));
  return held.map(({ partitions }) => own.get(partitions.path)!);
}

async function fetchTable(attempt: Attempt, { partitions }: HeldSide): Promise<JoinTable> {
  const { store } = attempt.ledger;
  const segments = (await readList<PartitionSegments>(store, partitions)).flatMap(segmentsOf);
  // Each task's partitions lie in one object, which is fetched once.
  const ends = new Map(segments.map(({ path, end }) => [path, end]));
  const objects = new Map<string, Promise<Buffer>>();
  async function* read(path: string, { start, end }: Range): AsyncGenerator<Buffer> {
    if (!objects.has(path)) objects.set(path, readAll(store.read(path, { start: 0, end: ends.get(path)! })));
    yield (await objects.get(path)!).subarray(start, end);
  }
  const side = await mergeSegments({ ...shuffleOf(attempt), counters: newCounters() }, { read }, segments);
  try {
    return new JoinTable(side.groups.blocks, rangeBytes(segments));
  } finally {
    side.close();
  }
}

/** Joins the rows that pass to a side that is held in memory. */
export function heldJoin(run: StepRun, exchange: Exchange, held: HeldSide, table: JoinTable, next: Receiver): Receiver {
  const [join, side] = [exchange.to as Join, 1 - exchange.side!];
  const { write } = run.code;
  const id = run.idOf(join);
  const [counter, bits] = [new JoinCounter(held.key), table.newMatchBits()];
  const merger = new RowMerger(run.code, run.facts, join, [undefined, held]);
  const [own, other] = side === 0 ? ["mine", "theirs"] : ["theirs", "mine"];
  // A later step may change what it is given, and the next match needs the row as it was.
  const eachMatch = (): string => write`do {
      const ${other} = ${keeps(join, side) ? "end === 0 ? null :" : ""} ${new Packing(run.code, exchange).decode("matches")};
      const ${own} = matches.at < end ? ${copyOf}(row) : row;
      ${merger.code} ${run.give(join, "merged", next)}
    } while (matches.at < end);`;
  const isGiven = join.how === "antiJoin" ? "end === 0" : keeps(join, side) ? "true" : "end > 0";
  const joinRow = (end: string): string => write`const matches = ${table.newReader()}, end = ${end};
    ${counter.records}[${side}]++;
    if (end > 0) ${counter.matched}[${side}]++;
    if (${isGiven}) ${asksOnly(join) ? run.give(join, "row", next) : eachMatch()}`;
  const begin = `${keyOfSide(run, join, side)} if (key !== undefined) { ${typeCheck(run.code, counter, join, side)} }`;
  const { code, end } = table.missesCache
    ? inQueues(run, join, side, table, joinRow(write`${table}.open(header, matches, ${bits})`))
    : { code: joinRow(write`key === undefined ? 0 : ${table}.seek(key, matches, ${bits})`) };
  run.finishing.push(async () => {
    const matches = await storeBits({ ...run.attempt, dataName: `${run.attempt.dataName}-${id}` }, bits);
    const { records: rows, matched } = counter;
    run.notes.joins[id] = { rows, matched, held: { side: 1 - side, matches }, keyOwners: merger.keyOwners };
  });
  return {
    gate: keeps(join, side) ? undefined : gateOf(run, join, side, table, counter),
    code: run.guarded(join, begin + code),
    end() {
      end?.();
      return next.end();
    },
  };
}

/** Lets `row` and its `key` wait for others. `statements` then see each row with the `header` of its entry. */
function inQueues(run: StepRun, join: Join, side: number, table: JoinTable, statements: string): Sender {
  const { write } = run.code;
  const { context } = run.runner;
  const probes = new Probes(table);
  const take = run.code.compile<(row: unknown, header: number) => void>(
    `(row, header) => { ${run.guarded(join, statements)} }`,
  );
  // By now the task stands at a later record than the row's, which no message must name.
  const drain = run.code.compile<() => void>(write`() => {
    const { records, group } = ${context};
    ${context}.records = ${context}.group = undefined;
    ${probes}.drain(${take});
    ${context}.records = records;
    ${context}.group = group;
  }`);
  const code = isFresh(inputsOfStep(join)[side]!)
    ? write`if (${probes}.add(row, key)) ${drain}();`
    : write`const mayWait = ${isFlat}(row); if (${probes}.add(mayWait ? ${copyOf}(row) : row, key) || !mayWait) ${drain}();`;
  return { code, end: drain };
}

/** Whether a copy of it is sure to share nothing with it. */
function isFlat(row: Record<string, unknown>): boolean {
  if (Object.getPrototypeOf(row) !== Object.prototype) return false;
  for (const name in row) {
    const value = row[name];
    if (typeof value === "object" && value !== null && !(value instanceof Date || value instanceof Decimal))
      return false;
  }
  return true;
}

/** Whether no code of the user's has made a step's rows, and so none can change them while they wait. */
function isFresh(step: Step): boolean {
  if (step.kind === "filter" || step.kind === "select") return isFresh(step.input);
  if (step.kind === "join") return isFresh(step.input) && isFresh(step.other);
  return step.kind === "read" ? step.format.kind !== "custom" : step.kind === "aggregate";
}

/** Sends on only the rows of one side that have a match in the other, which is held in memory. */
export function heldFilter(
  run: StepRun,
  exchange: Exchange,
  table: JoinTable,
  held: HeldSide,
  next: Receiver,
): Receiver {
  const join = exchange.to as Join;
  const counter = new JoinCounter(held.key);
  const code = run.code.write`${keyOfSide(run, join, 1, "filter")}
    if (key === undefined);
    else if (${table}.seek(key, ${table.newReader()}, ${table.newMatchBits()}) > 0) { ${next.code} }
    else { ${typeCheck(run.code, counter, join, 1)} }`;
  return { gate: gateOf(run, join, 1, table, counter), code: run.guarded(join, code), end: () => next.end() };
}

function gateOf(
  run: StepRun,
  join: Join,
  side: number,
  { wholes }: JoinTable,
  { records }: JoinCounter,
): Receiver["gate"] {
  if (!wholes || join.on.length === 0) return undefined;
  return {
    field: join.on[0]![side]!,
    drops: (value) => run.code.write`${wholes}.lacks(${numberOfKey}(${value})) && ++${records}[${side}]`,
  };
}
