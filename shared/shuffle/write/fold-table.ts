import type { AnyAggregator } from "../../api/aggregator.ts";
import { SAFE_TO_ADD } from "../../api/aggregators/exact-sum.ts";
import type { Key } from "../../api/key.ts";
import { DATE_KINDS, kindOfDate, nanosOf } from "../../api/values/dates.ts";
import { Decimal } from "../../api/values/decimal.ts";
import { safeNumberOf } from "../../base/int64.ts";
import { KB } from "../../base/units.ts";
import * as Layout from "../codec/fold-layout.ts";
import { writeKeyTypes } from "../codec/key-types.ts";
import type { Blocks } from "../codec/records.ts";
import { beginArray, writeValue } from "../codec/value-writer.ts";
import type { Shuffle } from "../shuffle.ts";
import type { Fold } from "./folds.ts";
import { pairsOf, valueOfAmount, writeFloats } from "./folds.ts";
import { heapBytes } from "./heap-bytes.ts";
import { KeyTable } from "./key-table.ts";
import type { SortBuffer } from "./sort-buffer.ts";

export interface FoldedField {
  readonly aggregator: AnyAggregator;
  /** Undefined if only the aggregator can keep its state. */
  readonly fold: Fold | undefined;
  /** For an aggregator that gives a new state only when it keeps the value: makes that state share nothing with the caller. */
  readonly detach?: (state: never) => unknown;
}

/** Where a key's state has one more than its number in `rests`, or 0. Its further pairs follow the eight bytes from there. */
const REST_AT = 16;

/** A field's whole state, from its floats at a place and its rest, if it has one. */
function stateOf({ aggregator, fold }: FoldedField, floats: Float64Array, at: number, rest: unknown): unknown {
  const folded = fold!.stateOf(floats, at);
  return rest === undefined ? folded : aggregator.merge(rest, folded);
}

/** An aggregator's state may be anything, undefined included. */
const NO_REST = Symbol("no rest");

/** Leaves the fields past those that the kernels can fold to their aggregators. */
export function foldedFields(fields: readonly FoldedField[]): FoldedField[] {
  let folds = 0;
  return fields.map(({ aggregator, fold, detach }) => ({
    aggregator,
    detach,
    fold: fold && folds++ < Layout.MOST_FOLDS ? fold : undefined,
  }));
}

/**
 * Folds several values for each key. Ordinary ones wait as amounts until a queue of keys is looked up, and the kernels
 * keep their states in floats. Any other goes through its aggregator, into the rest of the key's state.
 */
export class FoldTable {
  /** For each fold, in the fields' order: the next key's amount and its type, from `at` on. Stage all of them. */
  amounts: Float64Array;
  at = 0;
  /** How many keys have been added. */
  added = 0;
  readonly keys: KeyTable;

  private readonly buffer: SortBuffer;
  /** Those of the state that `load` was given last. */
  private readonly floats: Float64Array;
  private readonly words: Int32Array;
  private readonly fields: readonly FoldedField[];
  /** For each fold, its field. For each field, its fold's place among the amounts, and its first pair. */
  private readonly folded: number[] = [];
  private readonly places: number[] = [];
  private readonly firstPairs: number[] = [];
  /** The queue's values that are no amounts, each after its key's turn and its field. */
  private readonly others: unknown[] = [];
  private isUrgent = false;
  /** For each field, by the number of a key that has any: a state that has had earlier values than the floats have. */
  private rests: unknown[][];
  private restCount = 0;
  /** What the rests weighed when last measured, plus all that they may have gained since. */
  private restBytes = 0;

  /** The fields are as `foldedFields` gives them. */
  constructor(shuffle: Shuffle, buffer: SortBuffer, fields: readonly FoldedField[]) {
    const { folded } = this;
    const { kernels, workspace } = buffer;
    let pairs = 0;
    for (const [field, { fold }] of fields.entries()) {
      this.places.push(2 * folded.length);
      this.firstPairs.push(pairs);
      if (!fold) continue;
      workspace.view(kernels.FOLDS.value, Layout.MOST_FOLDS)[folded.push(field) - 1] = fold.kernel;
      pairs += pairsOf(fold);
    }
    this.buffer = buffer;
    this.fields = fields;
    this.rests = fields.map(() => []);
    this.floats = new Float64Array(2 * pairs);
    this.words = new Int32Array(this.floats.buffer);
    const mostQueued = Math.floor(Layout.MOST_AMOUNTS / folded.length);
    this.keys = new KeyTable(shuffle, buffer, { pairs: Math.max(1, pairs), mostQueued });
    this.amounts = this.viewOfAmounts();
  }

  /** Stages a value of the next key. Its field may keep one that is no amount, which `copy` makes safe from the caller. */
  stage(field: number, value: unknown, copy?: (value: unknown) => unknown): void {
    const { fold } = this.fields[field]!;
    if (fold && (this.stageAmount(this.at + this.places[field]!, value, fold) || value === null)) return;
    this.others.push(this.keys.queued, field, copy ? copy(value) : value);
    // What the aggregator may refuse goes there at once, while the caller knows which record it is at.
    const isSum = fold !== undefined && fold.kernel >= Layout.FLOAT_SUM;
    this.isUrgent ||= isSum ? !(value instanceof Decimal) : !fold || typeof value !== "string";
  }

  /** Returns whether it is one. */
  private stageAmount(at: number, value: unknown, { kernel }: Fold): boolean {
    let amount = Number.NaN;
    let type = Layout.NUMBER;
    if (typeof value === "number") amount = value;
    else if (typeof value === "bigint") {
      amount = safeNumberOf(value);
      type = Layout.BIGINT;
    } else if (kernel < Layout.FLOAT_SUM && value instanceof Date && nanosOf(value) === 0) {
      amount = value.getTime();
      type = Layout.DATE + DATE_KINDS.indexOf(kindOfDate(value));
    }
    if (!(Math.abs(amount) < SAFE_TO_ADD)) type = Layout.NO_AMOUNT;
    this.amounts[at] = amount;
    this.amounts[at + 1] = type;
    return type !== Layout.NO_AMOUNT;
  }

  /** For a key that has no values. */
  stageNothing(): void {
    for (let fold = 0; fold < this.folded.length; fold++) this.amounts[this.at + 2 * fold + 1] = Layout.NO_AMOUNT;
  }

  /** Takes the key of what has been staged, and returns whether it is time to spill. `value` is for a job's partitioner. */
  add(key: Key, value?: unknown): boolean {
    const isFull = this.keys.enqueue(key, value, 0);
    this.at += 2 * this.folded.length;
    // A huge key has made the memory grow.
    if (this.amounts.length === 0) this.amounts = this.viewOfAmounts();
    return (isFull || this.isUrgent) && this.foldQueued();
  }

  /** Forgets what has been staged for a key that could not be added. */
  unstage(): void {
    while (this.others.at(-3) === this.keys.queued) this.others.length -= 3;
  }

  private foldQueued(): boolean {
    const { folded, others, keys } = this;
    const { kernels } = this.buffer;
    const turns = keys.lookUp();
    if (this.amounts.length === 0) this.amounts = this.viewOfAmounts();
    this.added += turns;
    this.at = 0;
    for (let at = kernels.fold(turns, folded.length, 0); at >= 0; at = kernels.fold(turns, folded.length, at + 1)) {
      const [fold, turn] = [Math.floor(at / turns), at % turns];
      this.addToRest(turn, folded[fold]!, valueOfAmount(this.amounts, 2 * (turn * folded.length + fold)));
    }
    this.isUrgent = false;
    try {
      for (let at = 0; at < others.length; at += 3)
        this.addToRest(others[at] as number, others[at + 1] as number, others[at + 2]);
    } finally {
      while (others.length > 0) others.pop();
    }
    if (this.restBytes < keys.room) return false;
    // Nearly full counts as full, so that weighing stays rare.
    this.restBytes = heapBytes(this.rests, 0);
    return this.restBytes >= keys.room - this.buffer.capacity / 8;
  }

  /** What the floats have goes there first, so that the aggregator meets the values in their order. */
  private addToRest(turn: number, field: number, value: unknown): void {
    const { kernels, records } = this.buffer;
    const { aggregator, fold, detach } = this.fields[field]!;
    const at = kernels.placeAt(turn) + REST_AT;
    if (records.view.getInt32(at, true) === 0) records.view.setInt32(at, ++this.restCount, true);
    const [rests, key] = [this.rests[field]!, records.view.getInt32(at, true) - 1];
    this.restBytes += 8 * Math.max(0, key + 1 - rests.length);
    while (rests.length <= key) rests.push(NO_REST);
    const known = rests[key];
    let before = known === NO_REST ? aggregator.start() : known;
    if (fold && this.takeFloats(turn, this.firstPairs[field]!, pairsOf(fold)))
      before = aggregator.merge(before, fold.stateOf(this.floats, 0));
    const after = aggregator.add(before, value);
    if (Object.is(after, known) && (detach || typeof after !== "object")) return;
    rests[key] = detach && after !== undefined ? detach(after as never) : after;
    this.restBytes += 16 + heapBytes(known === NO_REST ? after : value, 0);
  }

  /** Moves a field's floats to the start of `floats`, and returns whether they have had any value. */
  private takeFloats(turn: number, firstPair: number, pairs: number): boolean {
    for (let at = 0; at < 2 * pairs; at++) {
      this.floats[at] = this.buffer.kernels.takePair(turn, firstPair + (at >> 1), at % 2 === 1);
      if (at === 1 && this.floats[1] === 0) return false;
    }
    return true;
  }

  /** Call before the buffer is sorted. Returns about how many bytes the states take. */
  finish(): number {
    this.foldQueued();
    this.buffer.kernels.settle();
    return this.buffer.end + this.restBytes;
  }

  /** One partition, with each key's states as an array, or as the only one. Every field must have a fold. */
  stateBlocks(partition: number, isArray: boolean): Blocks {
    const { fields, floats } = this;
    return this.keys.blocks(partition, (view, place, out) => {
      const key = this.load(view, place);
      if (isArray) beginArray(out, fields.length);
      for (let field = 0; field < fields.length; field++)
        writeValue(out, stateOf(fields[field]!, floats, 2 * this.firstPairs[field]!, this.restOf(field, key)), 0);
    });
  }

  /** One partition, with each key's floats and then any rest, for `readFolded`. */
  *foldedBlocks(partition: number): Blocks {
    const { keys, buffer, floats } = this;
    const types = keys.onlyTypes;
    if (this.restCount > 0 || types === undefined) {
      return yield* keys.blocks(partition, (view, place, out) => {
        const key = this.load(view, place);
        writeFloats(out, floats);
        if (key < 0) return;
        beginArray(out, this.rests.length);
        for (let field = 0; field < this.rests.length; field++) writeValue(out, this.restOf(field, key), 1);
      });
    }
    const { records, end, kernels } = buffer;
    const pairs = floats.length / 2;
    for (const { length } of buffer.blocks(partition)) {
      records.at = end + length;
      writeKeyTypes(records, types);
      const noteBytes = records.at - end - length;
      // A record's key and state take at least 27 bytes. Its header may grow, and its pairs by an eighth.
      records.reserve(2 * length + noteBytes * (length / 27 + 2) + 18 * pairs + KB);
      yield records.bytes.subarray(end, end + kernels.encodeFolded(end, length, pairs, noteBytes));
    }
  }

  /** For a field that has a fold, it is undefined if there is none. */
  private restOf(field: number, key: number): unknown {
    const rests = this.rests[field]!;
    if (key >= 0 && key < rests.length && rests[key] !== NO_REST) return rests[key];
    const { aggregator, fold } = this.fields[field]!;
    return fold ? undefined : aggregator.start();
  }

  /** Reads the floats of a state that `keys.blocks` has given. Returns the key's number in `rests`, or -1. */
  private load(view: DataView, place: number): number {
    const { words } = this;
    for (let at = 0; at < words.length; at++) words[at] = view.getInt32(place + 4 * (at < 4 ? at : at + 2), true);
    return view.getInt32(place + REST_AT, true) - 1;
  }

  clear(): void {
    this.keys.clear();
    this.amounts = this.viewOfAmounts();
    this.rests = this.fields.map(() => []);
    this.restCount = 0;
    this.restBytes = 0;
    this.added = 0;
  }

  private viewOfAmounts(): Float64Array {
    const { workspace, kernels } = this.buffer;
    const { buffer, byteOffset } = workspace.view(kernels.AMOUNTS.value, 0);
    return new Float64Array(buffer, byteOffset, 2 * Layout.MOST_AMOUNTS);
  }
}
