import { readFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf, UsageError } from "../../base/errors.ts";
import { ifPresent } from "../../store/file/errors.ts";

/** The name of a project's stack, if its `cdk.json` has one. */
export function projectStack(project = "."): string | undefined {
  const file = join(project, "cdk.json");
  const text = ifPresent(file, () => readFileSync(file, "utf8"));
  try {
    return JSON.parse(text ?? "{}").context?.["fanfold:stack"];
  } catch (error) {
    throw new UsageError(`${file} is not JSON (${messageOf(error)}). Mend it, or name the stack with --stack.`);
  }
}
