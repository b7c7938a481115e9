import type { StepOf } from "../../../../api/datasets/steps.ts";
import type { Job } from "../../../../api/job.ts";
import { isFields } from "../../../../formats/columns/stored-values.ts";
import type { OperatorResult } from "../../../../ledger/commit.ts";
import type { Counters } from "../../../../ledger/counters.ts";
import { addUp, newCounters } from "../../../../ledger/counters.ts";
import type { Outlet, RecordSink } from "../../../../seams/outlet.ts";
import { decodeValue, encodeValue } from "../../../../shuffle/codec/value-writer.ts";
import type { MapOutput } from "../../../../shuffle/write/map-output.ts";
import type { ShuffleSink } from "../../../exchange/shuffle-sink.ts";
import { snapshot } from "../../../map-reduce/snapshot.ts";
import { expectedTypes } from "../../planning/output-columns.ts";
import type { Exchange } from "../../planning/stages.ts";
import { Profiler } from "../../schema/profile.ts";
import { withRow } from "../code.ts";
import type { Receiver, Sender, StepRun } from "../step-run.ts";
import { sideSender } from "../steps/joins.ts";
import { statesSender } from "./group-states.ts";
import { Packing } from "./packing.ts";
import { keyCode, PairWriter } from "./pair-writer.ts";
import { elementOrders, Leaders, orderOf, sortKeyCode } from "./sort-keys.ts";
import { WholeRowKeys } from "./whole-row-key.ts";

/** Past this many, the first rows of an order are found by sorting all. */
const MOST_LEADERS = 10_000;

/** Opens an exchange's sink. What it has written is added to `results` when the task ends. */
export async function openExchange(run: StepRun, exchange: Exchange, results: OperatorResult[]): Promise<Receiver> {
  const { attempt } = run;
  const sink = attempt.sinks.find(({ name }) => name === exchange.name)!;
  const counters = newCounters();
  const outlet: Outlet = await { ...attempt, counters }.open(sink, jobOf(exchange));
  const sender =
    "emit" in outlet
      ? pairSender(run, exchange, (outlet as ShuffleSink).output)
      : rowSender(run, exchange, outlet, counters);
  run.pausing.push(outlet);
  run.finishing.push(async () => {
    const { segments, files, stageFiles }: OperatorResult = await outlet.finish();
    const shuffles = segments && { [exchange.name]: segments };
    results.push({ shuffles, stageFiles, files: files?.map((file) => ({ ...file, output: sink.output })) });
    sender.note?.(counters.mapOutputBytes);
    Object.assign(attempt.counters, addUp(attempt.counters, [counters]));
  });
  return { code: run.guarded(exchange.to, sender.code), end: () => run.attempted(exchange.to, () => sender.end?.()) };
}

/** What a sink would take from a job. */
function jobOf({ role, to }: Exchange): Partial<Job> {
  const plain = { groupBy: undefined, order: undefined };
  if (to.kind === "write") return { output: to.format };
  if (to.kind !== "mapGroups")
    return role === "sorted" || role === "first" ? { ...plain, order: elementOrders(orderOf(to)) } : plain;
  return { groupBy: groupWidth(to), order: [...Array(groupWidth(to)).fill("asc"), ...elementOrders(to.order)] };
}

/** A key begins with a constant if its groups have no fields. */
export function groupWidth({ names }: StepOf<"mapGroups">): number {
  return Math.max(1, names.length);
}

function rowSender(run: StepRun, exchange: Exchange, sink: RecordSink, counters: Counters): Sender {
  const { role, to, name } = exchange;
  const { write } = run.code;
  if (role === "output" || role === "records") {
    const count = role === "output" ? write`${run.rows}[${run.idOf(to)}]++;` : "";
    return { code: write`${sink}.write(row); ${counters}.outputRecords++; ${count}` };
  }
  const store = write`${sink}.write(${new Packing(run.code, exchange).pack()});`;
  if (role === "rows") return { code: store };
  const { format } = to as StepOf<"write">;
  const stored = [...expectedTypes(run.facts.shapes.get(to)!)].flatMap(([field, type]) =>
    type ? [[field, type] as const] : [],
  );
  const profiler = new Profiler({ kind: "struct", fields: stored });
  run.notes.profiles[name] = profiler.profile;
  const profiled = format.kind === "csv" ? write`${namesOnly}(row)` : "row";
  return { code: withRow(write`${asFields}(row)`, write`${store} ${profiler}.add(${profiled});`) };
}

/** As in a job's CSV output, the columns of an array or a single value are numbered. */
function asFields(row: unknown): object {
  if (row instanceof Map) return Object.fromEntries(row);
  if (isFields(row)) return row;
  return Object.fromEntries((Array.isArray(row) ? row : [row]).map((value, at) => [`column${at + 1}`, value]));
}

function namesOnly(row: object): object {
  const names: Record<string, null> = Object.create(null);
  for (const name in row) names[name] = null;
  return names;
}

function pairSender(run: StepRun, exchange: Exchange, output: MapOutput): Sender {
  const { role, to } = exchange;
  const { write } = run.code;
  if (role === "counted") return { code: write`${output}.emit(row[0], row[1]);` };
  if (to.kind === "aggregate") return statesSender(run, to, output);
  const pairs = new PairWriter(run.code, output);
  if (to.kind === "join") return sideSender(run, exchange, pairs);
  const packing = new Packing(run.code, exchange);
  if (to.kind === "distinct") {
    const names = [...run.facts.shapes.get(exchange.from)!.fields.keys()];
    const key = to.names.length > 0 ? keyCode(to.names.length) : write`${new WholeRowKeys(names)}.of(row)`;
    return { code: run.read(to, "key", to.names) + pairs.put(key, packing.encode(), true) };
  }
  if (to.kind === "mapGroups") {
    const { read, elements } = sortKeyCode(run, to, to.names, to.order);
    return { code: read + pairs.put(`[${to.names.length > 0 ? elements : [0, ...elements]}]`, packing.encode()) };
  }
  const order = to.kind === "limit" && exchange.from === to.input ? [] : orderOf(to);
  const { read, elements } = sortKeyCode(run, to.kind === "limit" && order.length > 0 ? to.input : to, [], order);
  if (to.kind === "limit" && order.length === 0)
    return { code: write`if (${Float64Array.of(to.count)}[0]-- > 0) ${pairs.put("0", packing.encode())}` };
  if (to.kind === "limit" && to.count <= MOST_LEADERS) {
    const leaders = new Leaders(to.count, order);
    return {
      code: write`${read} const key = [${elements.join()}];
        if (${leaders}.admits(key)) ${leaders}.add(${snapshot}(key), ${encodeValue}(${packing.pack()}));`,
      end() {
        for (const [key, value] of leaders.sorted()) output.emit(key, decodeValue(value as Buffer));
      },
    };
  }
  // With a row's place in its key, a range may end among ties. A task that a later run reuses may have another place.
  const { index, share = 0, handOvers } = run.attempt.id;
  const place = Float64Array.of((index * 2 ** 16 + share) * 2 ** 16 + handOvers, 0);
  const key = run.attempt.nodePlan.isReused ? elements : [...elements, write`${place}[0], ${place}[1]++`];
  return { code: read + pairs.put(`[${key}]`, packing.encode(order.map(([name]) => name))) };
}
