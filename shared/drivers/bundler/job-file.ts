import { existsSync, readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { UsageError } from "../../base/errors.ts";
import { PACKAGE_ROOT } from "./package-root.ts";

const EXAMPLES = join(PACKAGE_ROOT, "jobs");

/** The absolute path of a job that is given as a file or as an example's name. */
export function jobFile(nameOrPath: string): string {
  if (existsSync(nameOrPath) && statSync(nameOrPath).isFile()) return resolve(nameOrPath);
  const examples = readdirSync(EXAMPLES).flatMap((file) => (file.endsWith(".ts") ? file.slice(0, -3) : []));
  if (examples.includes(nameOrPath)) return join(EXAMPLES, `${nameOrPath}.ts`);
  throw new UsageError(
    `There is no job ${nameOrPath}. Give the path of a .ts or .js file, or one of the examples: ${examples.join(", ")}.`,
  );
}
