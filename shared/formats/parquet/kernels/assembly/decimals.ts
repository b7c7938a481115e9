import { INPUT_AT, OUTPUT_AT } from "../memory-map";

export function divide(count: u32, isWide: bool, divisor: f64): bool {
  for (let at: u32 = 0; at < count; at++) {
    const units = isWide ? f64(load<i64>(INPUT_AT + 8 * at)) : f64(load<i32>(INPUT_AT + 4 * at));
    if (abs(units) >= 1e15) return false;
    store<f64>(OUTPUT_AT + 8 * at, units / divisor);
  }
  return true;
}
