import { inspect } from "node:util";
import * as v from "valibot";
import { UsageError } from "./errors.ts";

/** Reports every problem at once. A schema's message completes "must be". */
export function validate<Output>(schema: v.GenericSchema<unknown, Output>, given: unknown, subject: string): Output {
  const result = v.safeParse(schema, given);
  if (result.success) return result.output;
  throw new UsageError(`${subject} is not valid: ${result.issues.map(describe).join("; ")}.`);
}

function describe(issue: v.BaseIssue<unknown>): string {
  const name = v.getDotPath(issue) ?? "it";
  if (issue.type === "strict_object" && issue.expected === "never") return `${name} is not a known name`;
  if (issue.input === undefined && issue.path) return `${name} is missing`;
  const wanted = issue.message.startsWith("Invalid") ? issue.expected : issue.message;
  return `${name} must be ${wanted}, not ${inspect(issue.input, { depth: 0, maxStringLength: 60, breakLength: 200 })}`;
}

export function wholeNumber(min: number, max?: number): v.GenericSchema<number> {
  const message = `a whole number ${max === undefined ? `of at least ${min}` : `from ${min} to ${max}`}`;
  const fits = (n: number): boolean => Number.isSafeInteger(n) && n >= min && n <= (max ?? n);
  return v.pipe(v.number(message), v.check(fits, message));
}
