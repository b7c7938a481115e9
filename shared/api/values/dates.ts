export const DAY_MILLIS = 86_400_000;
export const NANOS_PER_MILLI = 1_000_000;

/** What a stored time is: a moment, a reading of a clock in no stated zone, or a whole day. The last two count as UTC. */
export const DATE_KINDS = ["zoned", "zoneless", "day"] as const;
export type DateKind = (typeof DATE_KINDS)[number];

/** A Date that remembers what it was read from, so that it is written back as the same. Date's methods give what they always do. */
export class StoredDate extends Date {
  kind: DateKind = "zoned";
  /** Past its millisecond, from 0 to 999,999. */
  nanos = 0;

  // A job that cuts a time to its hour must not be left with its microseconds.
  static {
    for (const [at, field] of ["Milliseconds", "Seconds", "Minutes", "Hours"].entries()) {
      for (const name of [`set${field}`, `setUTC${field}`, ...(at === 0 ? ["setTime"] : [])]) {
        const set = Date.prototype[name as "setHours"];
        function value(this: StoredDate, ...fields: [number]): number {
          if (fields.length > at) this.nanos = 0;
          if (this.kind === "day") this.kind = "zoned";
          return set.apply(this, fields);
        }
        Object.defineProperty(StoredDate.prototype, name, { value, writable: true, configurable: true });
      }
    }
  }

  /** Date's own looks up `valueOf` for every comparison, which takes three times as long. */
  override [Symbol.toPrimitive](hint: string): never {
    return (hint === "number" ? this.getTime() : super[Symbol.toPrimitive](hint)) as never;
  }

  [Symbol.for("nodejs.util.inspect.custom")](): string {
    return Number.isNaN(this.getTime()) ? "Invalid Date" : dateText(this);
  }
}

/** A plain Date wherever that says it all. */
export function storedDate(millis: number, kind: DateKind, nanos = 0): Date {
  if (kind === "zoned" && nanos === 0) return new Date(millis);
  const date = new StoredDate(millis);
  date.kind = kind;
  date.nanos = nanos;
  return date;
}

export function nanosOf(date: Date): number {
  return (date as Partial<StoredDate>).nanos ?? 0;
}

/** A day that has been moved off midnight is one no longer. */
export function kindOfDate(date: Date): DateKind {
  const { kind = "zoned" } = date as Partial<StoredDate>;
  // The remainder of a float is a call out of optimised code.
  return kind === "day" && Math.floor(date.getTime() / DAY_MILLIS) * DAY_MILLIS !== date.getTime() ? "zoned" : kind;
}

/** The day in UTC that holds a time. */
export function dayOf(date: Date): Date {
  return storedDate(Math.floor(date.getTime() / DAY_MILLIS) * DAY_MILLIS, "day");
}

/** ISO 8601 with every digit: `2026-01-31`, `2026-01-31T09:30:00.000001`, `2026-01-31T09:30:00.000Z`. */
export function dateText(date: Date): string {
  const [kind, nanos, days] = [kindOfDate(date), nanosOf(date), Math.floor(date.getTime() / DAY_MILLIS)];
  if (!dayTexts.has(days)) {
    if (dayTexts.size === MOST_DAY_TEXTS) dayTexts.clear();
    dayTexts.set(days, date.toISOString().split("T")[0]!);
  }
  if (kind === "day") return dayTexts.get(days)!;
  const millis = date.getTime() - days * DAY_MILLIS;
  const two = (unit: number): string => TWO_DIGITS[Math.floor(millis / unit) % 60]!;
  const finer = nanos === 0 ? "" : `${NANOS_PER_MILLI + nanos}`.slice(1, nanos % 1000 === 0 ? 4 : 7);
  const fraction = `${Math.floor(millis / 100) % 10}${TWO_DIGITS[millis % 100]}${finer}`;
  return `${dayTexts.get(days)}T${two(3_600_000)}:${two(60_000)}:${two(1000)}.${fraction}${kind === "zoned" ? "Z" : ""}`;
}

/** `toISOString` takes most of a microsecond, and most times lie on few days. */
const dayTexts = new Map<number, string>();
const MOST_DAY_TEXTS = 50_000;
const TWO_DIGITS = /* @__PURE__ */ Array.from({ length: 100 }, (_, number) => `${number}`.padStart(2, "0"));

/** The nanoseconds since 1970, with the digits of a stored timestamp that `getTime()` leaves out. */
export function epochNanoseconds(date: Date): bigint {
  return BigInt(date.getTime()) * BigInt(NANOS_PER_MILLI) + BigInt(nanosOf(date));
}
