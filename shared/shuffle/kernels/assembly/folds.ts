// Folds the amounts of a queue into its keys' states, one field at a time. See `../../codec/fold-layout.ts`.

import * as Layout from "../../codec/fold-layout";
import { clearSum, roundingError } from "./sums";
import { pairAt } from "./table";

export const AMOUNTS: u32 = u32(memory.data(16 * Layout.MOST_AMOUNTS, 16));
export const FOLDS: u32 = u32(memory.data(Layout.MOST_FOLDS));

/** Ten to these powers is exact. */
const FINEST_SCALE = 22;
const POWERS = u32(memory.data(8 * (FINEST_SCALE + 1), 8));
for (let scale = 0, power: f64 = 1; scale <= FINEST_SCALE; scale++, power *= 10) store<f64>(POWERS + 8 * scale, power);

export function fold(turns: i32, folds: i32, from: i32): i32 {
  for (let field = 0, pair = 0; field < folds; field++) {
    const kind: i32 = load<u8>(FOLDS + field);
    for (let turn = max(0, from - field * turns); turn < turns; turn++) {
      const amount = AMOUNTS + 16 * (turn * folds + field);
      const type = load<f64>(amount, 8);
      if (type === Layout.NO_AMOUNT) continue;
      const state = pairAt(turn, pair);
      if (kind === Layout.COUNT) store<f64>(state, load<f64>(state) + 1);
      else if (kind < Layout.FLOAT_SUM) {
        if (!keepExtreme(state, load<f64>(amount), type, kind)) return field * turns + turn;
      } else if (type !== Layout.NUMBER) {
        if (!addBigint(state, load<f64>(amount), type)) return field * turns + turn;
      } else if (!addNumber(state, turn, pair, load<f64>(amount), kind)) return field * turns + turn;
    }
    pair += kind < Layout.FLOAT_SUM ? 1 : 2;
  }
  return -1;
}

export function takePair(turn: i32, pair: i32, second: bool): f64 {
  const state = pairAt(turn, pair);
  const value = load<f64>(second ? state + 8 : state);
  if (second) clearSum(state);
  return value;
}

/** Of equal values the first stays. */
function keepExtreme(state: u32, value: f64, type: f64, kind: i32): bool {
  const heldType = load<f64>(state, 8);
  if (heldType !== Layout.NO_AMOUNT) {
    if (heldType < Layout.DATE !== type < Layout.DATE) return false;
    if (kind === Layout.LEAST ? value >= load<f64>(state) : value <= load<f64>(state)) return true;
  }
  store<f64>(state, value);
  store<f64>(state, type, 8);
  return true;
}

function addBigint(state: u32, value: f64, type: f64): bool {
  const tally = load<f64>(state, 8);
  const units = load<f64>(state);
  if (type !== Layout.BIGINT || (tally !== 0 && scaleOf(tally) !== Layout.WHOLE)) return false;
  if (abs(units) + abs(value) >= Layout.MOST_TOTAL) return false;
  store<f64>(state, units + value);
  store<f64>(state, (tally === 0 ? Layout.WHOLE : tally) + Layout.SCALES, 8);
  return true;
}

function addNumber(state: u32, turn: i32, pair: i32, value: f64, kind: i32): bool {
  const scale = scaleOf(load<f64>(state, 8));
  if (scale === Layout.WHOLE) return false;
  if (kind !== Layout.FLOAT_SUM) {
    if (hasScale(value, scale)) return addUnits(state, value, scale, 0);
    let finest = FINEST_SCALE;
    while (finest > 0 && abs(value) * power(finest) >= Layout.MOST_UNITS) finest--;
    if (hasScale(value, finest)) {
      let own = scale + 1;
      while (own <= finest && !hasScale(value, own)) own++;
      return own <= finest && addUnits(state, value, own, own - scale);
    }
    if (kind === Layout.DECIMAL_SUM) return false;
  }
  const floats = pairAt(turn, pair + 1);
  const error = roundingError(load<f64>(floats), value);
  if (roundingError(load<f64>(floats, 8), error) !== 0) return false;
  // A value of -0 must not pass for an empty sum.
  store<f64>(floats, load<f64>(floats) + (value === 0 ? 0 : value));
  store<f64>(floats, load<f64>(floats, 8) + error, 8);
  store<f64>(state, load<f64>(state, 8) + Layout.SCALES, 8);
  return true;
}

/** The units so far have a scale that is less by `finer`. */
function addUnits(state: u32, value: f64, scale: i32, finer: i32): bool {
  const units = load<f64>(state) * power(finer);
  if (abs(units) + Layout.MOST_UNITS >= Layout.MOST_TOTAL) return false;
  store<f64>(state, units + nearest(value * power(scale)));
  store<f64>(state, load<f64>(state, 8) + f64(Layout.SCALES + finer), 8);
  return true;
}

function hasScale(value: f64, scale: i32): bool {
  const units = nearest(value * power(scale));
  return units / power(scale) === value && abs(units) < Layout.MOST_UNITS;
}

function scaleOf(tally: f64): i32 {
  return i32(i64(tally) & (Layout.SCALES - 1));
}

function power(scale: i32): f64 {
  return load<f64>(POWERS + 8 * scale);
}
