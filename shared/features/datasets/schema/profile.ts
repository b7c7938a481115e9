import { kindOfDate, nanosOf } from "../../../api/values/dates.ts";
import { Decimal } from "../../../api/values/decimal.ts";
import { safeNumberOf } from "../../../base/int64.ts";
import type { StoredType } from "../../../formats/columns/stored-types.ts";
import type { Cast } from "../../../formats/columns/stored-values.ts";
import { castOf } from "../../../formats/columns/stored-values.ts";
import { hasScale } from "../run/steps/digit-sum.ts";

export type Kind =
  | "string"
  | "number"
  | "bigint"
  | "decimal"
  | "boolean"
  | "bytes"
  | "day"
  | "zoned"
  | "zoneless"
  | "list"
  | "struct"
  | "map";

/** What the values of one column have been, as far as that decides its type. It is JSON. */
export interface Profile {
  kinds?: Kind[];
  /** How many were not null. */
  present?: number;
  /** Of numbers: the most places after the point, and their range. NaN and the infinities count as very many places. */
  scale?: number;
  least?: number;
  greatest?: number;
  /** Of bigints: the most bits that one needs beside its sign. */
  bits?: number;
  /** Of times: the most digits after the second. */
  digits?: number;
  /** Set if a value is not exactly one of the column's stored type, where the rest cannot tell that. */
  misfits?: true;
  /** Of lists, and of maps' values; of maps' keys; and how many of each there were. */
  items?: Profile;
  keys?: Profile;
  itemCount?: number;
  fields?: [name: string, Profile][];
}

/** That of an output's rows. */
export type RowsProfile = Profile;

const MOST_FIELDS = 10_000;
/** No decimal column has more, so past this the places are not counted. */
const MOST_SCALE = 39;

/** Adds values to a profile. `stored` is the type that the column had in its file. */
export class Profiler {
  readonly profile: Profile;
  private readonly stored: StoredType | undefined;
  private readonly holds: Cast | undefined;
  private readonly fields = new Map<string, Profiler>();
  /** The fields of the last struct, which the next is likely to have. */
  private readonly names: string[] = [];
  private readonly inOrder: Profiler[] = [];
  private items: Profiler | undefined;
  private keys: Profiler | undefined;
  private kind: Kind | undefined;

  constructor(stored?: StoredType, profile: Profile = {}) {
    this.stored = stored;
    this.profile = Object.assign(profile, { present: 0 });
    const isChecked = stored?.kind === "float32" || stored?.kind === "uuid" || stored?.kind === "time";
    this.holds = isChecked ? castOf({ name: "", type: stored }) : undefined;
  }

  add(value: unknown): void {
    if (value === null || value === undefined) return;
    this.profile.present!++;
    if (this.holds) this.check(value);
    if (typeof value === "string" || typeof value === "boolean") this.note(typeof value as Kind);
    else if (typeof value === "number") this.addNumber(value);
    else if (typeof value === "bigint") this.addBigint(value);
    else if (!takesAnyValue(this.stored)) this.addObject(value as object);
  }

  private note(kind: Kind): void {
    if (kind === this.kind) return;
    this.kind = kind;
    this.profile.kinds = [...new Set([...(this.profile.kinds ?? []), kind])];
  }

  private check(value: unknown): void {
    try {
      if (!Object.is(this.holds!(value), value) && Number.isFinite(Number(value)) === (typeof value === "number"))
        this.profile.misfits = true;
    } catch {
      // A float column holds these too, though no cell spells them.
      if (typeof value !== "number" || Number.isFinite(value)) this.profile.misfits = true;
    }
  }

  private addNumber(value: number): void {
    const { scale = 0 } = this.profile;
    this.note("number");
    if (!Number.isFinite(value)) this.profile.scale = MOST_SCALE;
    else if (Number.isInteger(value) || scale >= MOST_SCALE || hasAtMost(value, scale)) this.widen(value, scale);
    else this.widen(value, new Decimal(Math.abs(value) < 1e-40 ? 1e-40 : value).scale);
  }

  private addBigint(value: bigint): void {
    const small = safeNumberOf(value);
    const nearest = Number.isNaN(small) ? Number(value) : small;
    this.note("bigint");
    this.widen(nearest, 0);
    if (Math.abs(nearest) < 2 ** 62) return;
    this.profile.bits = Math.max(this.profile.bits ?? 0, (value < 0n ? ~value : value).toString(2).length);
  }

  private widen(value: number, scale: number): void {
    const { profile } = this;
    if (!(value >= profile.least!)) profile.least = value;
    if (!(value <= profile.greatest!)) profile.greatest = value;
    if (!(scale <= profile.scale!)) profile.scale = scale;
  }

  private addObject(value: object): void {
    const { profile, stored } = this;
    if (value instanceof Date) {
      this.note(kindOfDate(value));
      const nanos = nanosOf(value);
      profile.digits = Math.max(profile.digits ?? 3, nanos % 1000 ? 9 : nanos ? 6 : 3);
    } else if (value instanceof Decimal) {
      this.note("decimal");
      // A value just below a power of ten must not be rounded up to it.
      this.widen(value.toNumber() * (1 - Number.EPSILON), value.scale);
    } else if (value instanceof Uint8Array) {
      this.note("bytes");
    } else if (Array.isArray(value) || value instanceof Set) {
      this.note("list");
      for (const item of value) this.addItem(item, stored?.kind === "list" ? stored.element : undefined);
    } else if (value instanceof Map || stored?.kind === "map") {
      this.note("map");
      // A stored map is read as an object, whose names stand for keys of the stored type.
      if (value instanceof Map) {
        profile.keys ??= {};
        this.keys ??= new Profiler(stored?.kind === "map" ? stored.key : undefined, profile.keys);
      }
      for (const [key, item] of value instanceof Map ? value : Object.entries(value)) {
        if (value instanceof Map) this.keys!.add(key);
        this.addItem(item, stored?.kind === "map" ? stored.entry : undefined);
      }
    } else {
      this.note("struct");
      const { names, inOrder } = this;
      const isPlain = value.constructor === Object;
      let at = 0;
      for (const name in value) {
        if (!isPlain && !Object.hasOwn(value, name)) continue;
        if (names[at] !== name) [names[at], inOrder[at]] = [name, this.fieldOf(name)];
        inOrder[at++]!.add((value as Record<string, unknown>)[name]);
      }
    }
  }

  private addItem(item: unknown, stored: StoredType | undefined): void {
    this.profile.items ??= {};
    this.items ??= new Profiler(stored, this.profile.items);
    this.profile.itemCount = (this.profile.itemCount ?? 0) + 1;
    this.items.add(item);
  }

  private fieldOf(name: string): Profiler {
    let field = this.fields.get(name);
    if (field) return field;
    if (this.fields.size >= MOST_FIELDS) {
      throw new Error(
        `the rows have more than ${MOST_FIELDS} different fields. Put names that vary into a Map, or give the output columns.`,
      );
    }
    const stored = this.stored?.kind === "struct" ? this.stored.fields.find(([own]) => own === name)?.[1] : undefined;
    field = new Profiler(stored);
    this.fields.set(name, field);
    this.profile.fields = [...(this.profile.fields ?? []), [name, field.profile]];
    return field;
  }
}

/** By a number of places: from here on, the 17 digits that a number prints at most have no more of them. */
const ALL_DIGITS_FROM = Array.from({ length: MOST_SCALE }, (_, scale) => Number(`1e${16 - scale}`));

function hasAtMost(value: number, places: number): boolean {
  return Math.abs(value) >= ALL_DIGITS_FROM[places]! || hasScale(value, places);
}

export function takesAnyValue(type: StoredType | undefined): boolean {
  return type?.kind === "json" || type?.kind === "variant" || type?.kind === "geometry";
}

/** Adds to a profile what a later task has seen. */
export function mergeProfiles(into: Profile, other: Profile): void {
  const kinds = [...new Set([...(into.kinds ?? []), ...(other.kinds ?? [])])];
  Object.assign(into, { kinds, misfits: into.misfits ?? other.misfits });
  for (const name of ["present", "itemCount"] as const) into[name] = (into[name] ?? 0) + (other[name] ?? 0);
  for (const name of ["scale", "greatest", "bits", "digits", "least"] as const) {
    const both = [into[name], other[name]].filter((each) => each !== undefined);
    if (both.length > 0) into[name] = (name === "least" ? Math.min : Math.max)(...both);
  }
  for (const name of ["items", "keys"] as const) {
    if (!other[name]) continue;
    into[name] ??= {};
    mergeProfiles(into[name], other[name]);
  }
  const fields = new Map(into.fields);
  for (const [name, field] of other.fields ?? []) {
    if (!fields.has(name)) fields.set(name, {});
    mergeProfiles(fields.get(name)!, field);
  }
  into.fields = [...fields];
}
