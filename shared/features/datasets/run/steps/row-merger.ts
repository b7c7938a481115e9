import type { StepOf } from "../../../../api/datasets/steps.ts";
import { inputsOfStep } from "../../../../api/datasets/steps.ts";
import { RunError } from "../../../../base/errors.ts";
import { objectCode } from "../../../../formats/columns/object-code.ts";
import { bothHave, sparedKeys } from "../../analysis/shapes.ts";
import type { KeyOwners, SideFacts } from "../../planning/notes.ts";
import { describeStep } from "../../planning/notes.ts";
import type { Facts } from "../../planning/stages.ts";
import { asksOnly } from "../../planning/stages.ts";
import type { Code } from "../code.ts";
import { fieldCode } from "../code.ts";
import type { Choice } from "./spreader.ts";
import { Spreader } from "./spreader.ts";

type Join = StepOf<"join">;
type Row = Record<string, unknown>;

/** Makes one row of a row of each side of a join. */
export class RowMerger {
  /** Statements that declare `merged` for `mine` and `theirs`, either of which may be null. */
  readonly code: string;
  readonly keyOwners: readonly KeyOwners[];

  /** `sides` are needed only for those that may be null. */
  constructor(code: Code, facts: Facts, join: Join, sides: readonly (SideFacts | undefined)[]) {
    const { write } = code;
    const need = facts.pipeline.needOf(join);
    const shared = sparedKeys(join);
    const [mineHas, theirsHas] = inputsOfStep(join).map((input, side) => {
      const shape = facts.shapes.get(input)!;
      // Of a side with no rows, nothing may be known but what later steps ask of it.
      const expected = shape.names !== "some" ? shape.fields.keys() : sides[side]?.rows === 0 ? (need ?? []) : [];
      return new Set([...expected, ...(sides[side]?.names ?? []), ...join.on.map((pair) => pair[side]!)]);
    }) as [Set<string>, Set<string>];
    const clash = (name: string): never => {
      throw new RunError(`${describeStep(facts, join)}: ${bothHave(name)}`);
    };
    const isUsed = (name: string): boolean => !asksOnly(join) && (need?.has(name) ?? true);
    this.keyOwners = shared
      .filter((name) => isUsed(name) && !join.on.some(([mine]) => mine === name))
      .map((name) => ({ name, own: false, other: false }));
    const noteOwners = this.keyOwners.map(
      (owners) => write`if (${fieldCode("mine", owners.name)} !== undefined) ${owners}.own = true;
        else if (theirs !== null) ${owners}.other = true;`,
    );
    const valueCode = (name: string, at: number): string => {
      const isNull = `${mineHas.has(name)} && mine === null || ${theirsHas.has(name)} && theirs === null`;
      return `let m${at} = mine === null ? undefined : ${fieldCode("mine", name)}; other = theirs === null ? undefined : ${fieldCode("theirs", name)};
        if (m${at} === undefined) m${at} = other === undefined && (${isNull}) ? null : other;
        ${shared.includes(name) ? "" : write`else if (other !== undefined) ${clash}(${JSON.stringify(name)});`}`;
    };
    const either: Choice = (mine, theirs, name) =>
      mine === undefined ? theirs : theirs === undefined || shared.includes(name) ? mine : clash(name);
    const names = [...(need ?? [])];
    const merge = need
      ? `let other; ${names.map(valueCode).join(" ")} const merged = ${objectCode(names.map((name, at) => [name, `m${at}`]))};`
      : write`const merged = mine === null ? ${new Spreader(code, (_, theirs) => theirs)}.spread(${nullsFor(mineHas)}, theirs)
        : theirs === null ? ${new Spreader(code, (mine) => mine)}.spread(mine, ${nullsFor(theirsHas)})
        : ${new Spreader(code, either)}.spread(mine, theirs);`;
    this.code = noteOwners.join(" ") + merge;
  }
}

function nullsFor(names: ReadonlySet<string>): Row {
  return Object.fromEntries([...names].map((name) => [name, null]));
}
