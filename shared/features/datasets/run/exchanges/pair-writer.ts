import type { MapOutput } from "../../../../shuffle/write/map-output.ts";
import { PairCollector } from "../../../../shuffle/write/pair-collector.ts";
import { numberOfKey } from "../../../join/whole-keys.ts";
import type { Code } from "../code.ts";

/** Gives the code that puts pairs into a shuffle, with no value built for each. */
export class PairWriter {
  private readonly write: Code["write"];
  private readonly output: MapOutput;
  private readonly pairs: PairCollector;

  constructor({ write }: Code, output: MapOutput) {
    this.write = write;
    this.output = output;
    this.pairs = output.collectWith((shuffle, buffer) => new PairCollector(shuffle, buffer, undefined));
  }

  /** `value` are statements that write to the span `out`. With `onlyFirst`, most pairs whose key has come before are left out. */
  put(key: string, value: string, onlyFirst = false): string {
    const { write, output, pairs } = this;
    return write`{
      if (${output}.full) ${output}.finishSpill();
      const out = ${pairs}.begin(${key});
      if (${onlyFirst ? write`!${pairs}.isRepeat()` : "true"}) { ${value} if (${pairs}.end()) ${output}.beginSpill(); }
    }`;
  }
}

/** The key of some fields, whose values are in `v0`, `v1` and so on. An array stays in a tuple, where it is refused. */
export function keyCode(width: number): string {
  return width === 1 ? "(Array.isArray(v0) ? [v0] : v0)" : `[${Array.from({ length: width }, (_, at) => `v${at}`)}]`;
}

/** For a key that is only compared, so that the shuffle need not note that it was a bigint. */
export function plainKey(key: unknown): unknown {
  const number = numberOfKey(key);
  return Number.isNaN(number) ? key : number;
}
