import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Code } from "aws-cdk-lib/aws-lambda";
import { bundleJob } from "../shared/drivers/bundler/bundle.ts";
import { PACKAGE_ROOT } from "../shared/drivers/bundler/package-root.ts";

/** One asset for all five functions: the package's prebuilt handlers, and each job as `jobs/<name>.cjs`. */
export function functionCode(jobs: Readonly<Record<string, string>>): Code {
  const folder = mkdtempSync(join(tmpdir(), "fanfold-asset-"));
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));

  cpSync(join(PACKAGE_ROOT, "dist/functions"), folder, { recursive: true });
  mkdirSync(join(folder, "jobs"));
  for (const [name, file] of Object.entries(jobs)) {
    writeFileSync(join(folder, "jobs", `${name}.cjs`), bundleJob(resolve(file)));
  }
  return Code.fromAsset(folder);
}
