import { expect, test } from "vitest";
import { typeErrors } from "../../support/type-check.ts";

const IMPORTS = `import { count, csv, defineJob, distinct, type Emit, from, type Job, jsonl, mean, optional, sum } from "fanfold";
import { expectTypeOf } from "vitest";
`;
const counts = "map(line, emit: Emit<string, number>) { emit(line, 1); }";

test("types flow from the input and the annotation of emit to everything else", () => {
  const source = `${IMPORTS}
    const plain = defineJob({
      map(line, emit: Emit<[string, Date], bigint>) { expectTypeOf(line).toEqualTypeOf<string>(); },
      combine(key, values) {
        expectTypeOf(key).toEqualTypeOf<[string, Date]>();
        expectTypeOf(values).toEqualTypeOf<Iterable<bigint>>();
        return 1n;
      },
      groupBy: 1,
      *reduce(key, values) {
        expectTypeOf(key).toEqualTypeOf<[string]>();
        yield { total: [...values][0]! };
      },
    });
    expectTypeOf(plain).toEqualTypeOf<Job<{ total: bigint }>>();

    defineJob({
      input: from(plain),
      map(record, _emit) { expectTypeOf(record).toEqualTypeOf<{ total: bigint }>(); },
    });

    defineJob({
      input: { sales: csv({ columns: { day: Date, tip: optional(Number) } }), tags: jsonl<string[]>() },
      side: { names: csv({ columns: ["code"] }) },
      setup: async (ctx) => new Set(ctx.side.names.map((row) => row.code)),
      map({ from, record }, emit: Emit<string, { price: number; buyer: string }>, ctx) {
        expectTypeOf(ctx.state).toEqualTypeOf<Set<string>>();
        if (from === "sales") expectTypeOf(record).toEqualTypeOf<{ day: Date; tip: number | null }>();
        else expectTypeOf(record).toEqualTypeOf<string[]>();
      },
      aggregate: { price: mean(), buyer: distinct(), rows: count() },
      *reduce(_key, [result]) {
        expectTypeOf(result!).toEqualTypeOf<{ price: number; buyer: number; rows: number }>();
      },
    });

    expectTypeOf(defineJob({ ${counts}, aggregate: sum() })).toEqualTypeOf<Job<[string, number]>>();`;
  expect(typeErrors({ "job.ts": source })).toEqual([]);
});

test("mistakes do not compile", () => {
  const jobs = {
    lawful: `${counts}, combine: (_key, values) => [...values].length`,
    combiner: `${counts}, combine: (_key, values) => [...values].join()`,
    aggregator: "map(line, emit: Emit<string, string>) { emit(line, line); }, aggregate: sum()",
    field: "map(line, emit: Emit<string, { a: number }>) {}, aggregate: { b: sum() }",
    emitted: "map(line, emit: Emit<string, number>) { emit(line, line); }",
    key: "map(line, emit: Emit<{ a: number }, number>) {}",
    column: "input: csv({ columns: { a: Number } }), map(row, emit) { emit(row.b, 1); }",
    partitioner: `${counts}, partition: (key: number) => key`,
    setting: `${counts}, settings: { sortBufer: "1MB" }`,
  };
  const modules = Object.entries(jobs).map(([name, job]) => [`${name}.ts`, `${IMPORTS}defineJob({ ${job} });`]);
  const failing = new Set(typeErrors(Object.fromEntries(modules)).map((error) => error.split(".")[0]));
  expect(failing).toEqual(new Set(Object.keys(jobs).slice(1)));
});
