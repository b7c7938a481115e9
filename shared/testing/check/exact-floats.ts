import { membersOf } from "./compare.ts";

/**
 * The values of one key, with their numbers moved by a last digit or so onto a grid on which adding is exact. A
 * difference that is gone with these came from the order of additions, even if cancelling or `toFixed` enlarged it.
 */
export function onExactGrid(values: readonly unknown[]): unknown[] {
  const totals = new Map<string, number>();
  for (const value of values) {
    mapNumbers(value, "", (number, field) => {
      totals.set(field, (totals.get(field) ?? 0) + Math.abs(number));
      return number;
    });
  }
  return values.map((value) =>
    mapNumbers(value, "", (number, field) => {
      // No partial sum is larger than the total, so each is a multiple of the step that fits in 53 bits.
      const step = 2 ** (Math.ceil(Math.log2(totals.get(field) as number)) - 52);
      return step > 0 && Number.isFinite(step) ? Math.round(number / step) * step : number;
    }),
  );
}

function mapNumbers(value: unknown, field: string, change: (number: number, field: string) => number): unknown {
  if (typeof value === "number") return change(value, field);
  const members = membersOf(value);
  if (!members) return value;
  const changed = [...members].map(([name, member]) => [name, mapNumbers(member, `${field}.${name}`, change)] as const);
  if (Array.isArray(value)) return changed.map(([, member]) => member);
  return value instanceof Map ? new Map(changed) : Object.fromEntries(changed);
}
