import { RunError } from "../../base/errors.ts";

export function damagedFile(path: string, codec: string, reason: string, cause?: unknown): RunError {
  const fault = `is cut short, is not ${codec}, or has other data after its ${codec}`;
  return new RunError(`${path} ${fault} (${reason}). Copy it again.`, { file: path }, cause);
}
