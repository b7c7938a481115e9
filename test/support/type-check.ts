import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";

const paths = {
  fanfold: [resolve("shared/api/index.ts")],
  "fanfold/cdk": [resolve("infra/index.ts")],
  "fanfold/client": [resolve("shared/drivers/index.ts")],
  "fanfold/testing": [resolve("shared/testing/index.ts")],
};

/** What the compiler says of these modules, under the project's strict options: a line for each error. */
export function typeErrors(modules: Record<string, string>): string[] {
  // Inside the project, so that its packages resolve.
  mkdirSync(".cache", { recursive: true });
  const folder = mkdtempSync(resolve(".cache/types-"));
  try {
    for (const [name, source] of Object.entries(modules)) writeFileSync(join(folder, name), source);
    const compilerOptions = { paths, rootDirs: [".", resolve(".")] };
    const config = { extends: resolve("tsconfig.json"), compilerOptions, include: ["*.ts"] };
    writeFileSync(join(folder, "tsconfig.json"), JSON.stringify(config));
    const { stdout, stderr } = spawnSync("npx", ["tsc", "--pretty", "false"], { cwd: folder, encoding: "utf8" });
    return `${stdout}${stderr}`.split("\n").filter((line) => /^\S/.test(line));
  } finally {
    rmSync(folder, { recursive: true });
  }
}
