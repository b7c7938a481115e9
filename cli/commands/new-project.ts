import { execFile } from "node:child_process";
import { cp, mkdir, mkdtemp, readdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { promisify } from "node:util";
import manifest from "../../package.json" with { type: "json" };
import { UsageError } from "../../shared/base/errors.ts";
import { PACKAGE_ROOT } from "../../shared/drivers/bundler/package-root.ts";

/** The project takes the very versions that Fanfold is tested with, since later ones may need a later Node. */
const TOOLS = ["@types/node", "aws-cdk", "aws-cdk-lib", "constructs", "tsx", "typescript", "vitest"] as const;

/** Fills a folder from `template/`, and gives the name of the project's stack. */
export async function createProject(given: string): Promise<string> {
  const folder = resolve(given);
  const present = await stat(folder).catch(() => undefined);
  if (present && (!present.isDirectory() || (await readdir(folder)).some((name) => name !== ".git"))) {
    throw new UsageError(`${given} is not a new or empty folder. Name one that is.`);
  }
  // Named after the folder, so that deploying one project does not replace another's stack.
  const words = basename(folder)
    .toLowerCase()
    .slice(0, 60)
    .match(/[a-z0-9]+/g) ?? ["jobs"];
  const stack = ["fanfold", ...words].join("-");

  await mkdir(join(folder, "vendor"), { recursive: true });
  const tarball = await packFanfold(join(folder, "vendor"));
  await cp(join(PACKAGE_ROOT, "template"), folder, { recursive: true });
  await cp(join(PACKAGE_ROOT, "jobs/wordcount.ts"), join(folder, "jobs/wordcount.ts"));
  await cp(join(PACKAGE_ROOT, "jobs/samples/wordcount"), join(folder, "samples"), { recursive: true });
  // npm leaves a .gitignore out of every package.
  await rename(join(folder, "gitignore"), join(folder, ".gitignore"));

  const cdk = JSON.parse(await readFile(join(folder, "cdk.json"), "utf8"));
  await writeJson(join(folder, "cdk.json"), { ...cdk, context: { ...cdk.context, "fanfold:stack": stack } });
  await writeJson(join(folder, "package.json"), {
    name: stack,
    private: true,
    type: "module",
    scripts: {
      start: "fanfold run jobs/wordcount.ts samples -o -",
      test: 'tsc && vitest run --exclude "integration/**"',
      "test:integration": "vitest run --dir integration",
    },
    dependencies: { fanfold: `file:vendor/${tarball}` },
    devDependencies: Object.fromEntries(TOOLS.map((name) => [name, manifest.devDependencies[name].replace("^", "")])),
  });
  return stack;
}

/** Fanfold is in no registry, so the project gets a tarball of the copy that is running. Gives its name. */
async function packFanfold(destination: string): Promise<string> {
  const copy = await mkdtemp(join(tmpdir(), "fanfold-pack-"));
  try {
    // The entries that leave files out are npm's to apply.
    for (const name of manifest.files.filter((each) => !each.startsWith("!")))
      await cp(join(PACKAGE_ROOT, name), join(copy, name), { recursive: true });
    // Without its scripts: some versions of npm run `prepare` whatever they are told, and this is built already.
    await writeJson(join(copy, "package.json"), { ...manifest, scripts: undefined });
    await promisify(execFile)("npm", ["pack", "--pack-destination", destination, "--no-update-notifier"], {
      cwd: copy,
    });
    return `${manifest.name}-${manifest.version}.tgz`;
  } finally {
    await rm(copy, { recursive: true, force: true });
  }
}

function writeJson(path: string, value: object): Promise<void> {
  return writeFile(path, `${JSON.stringify(value, null, 2)}\n`);
}
