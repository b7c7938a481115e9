import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";

const HOME = resolve(import.meta.dirname, "../../../.cache/localstack");
const REQUIREMENTS = join(import.meta.dirname, "python/requirements.txt");

/** Ways to make a Python 3.13 environment with pip in it. LocalStack 4.14.0 imports on no other version. */
const MAKERS = [
  ["python3.13", "-m", "venv", HOME],
  ["uv", "venv", "--seed", "--python", "3.13", HOME],
  ["micromamba", "create", "-y", "-p", HOME, "--override-channels", "-c", "conda-forge", "python=3.13", "pip"],
  ["conda", "create", "-y", "-p", HOME, "--override-channels", "-c", "conda-forge", "python=3.13", "pip"],
] as const;

export class LocalStackUnavailable extends Error {}

/** The path of a Python that has LocalStack. It is installed on first use, and again when the lock changes. */
export function installLocalStack(): string {
  const python = join(HOME, "bin/python");
  const installed = join(HOME, "requirements.txt");
  const wanted = readFileSync(REQUIREMENTS, "utf8");
  if (existsSync(installed) && readFileSync(installed, "utf8") === wanted) return python;

  console.error("Installing LocalStack in .cache/localstack. This happens once, and takes about a minute.");
  const made = MAKERS.some(([command, ...args]) => {
    rmSync(HOME, { recursive: true, force: true });
    // A pyenv shim answers only for the version that is selected.
    return spawnSync(command, args, { stdio: "ignore", env: { ...process.env, PYENV_VERSION: "3.13" } }).status === 0;
  });
  if (!made) {
    throw new LocalStackUnavailable(
      "LocalStack needs python3.13, uv, micromamba or conda, and none of them could make a Python 3.13 environment. " +
        "Install one, or start compose.yaml and set LOCALSTACK_ENDPOINT.",
    );
  }
  try {
    execFileSync(python, ["-m", "pip", "install", "--quiet", "--no-deps", "-r", REQUIREMENTS], { stdio: "inherit" });
  } catch (cause) {
    throw new LocalStackUnavailable("pip could not install LocalStack; its own message is above.", { cause });
  }
  writeFileSync(installed, wanted);
  return python;
}
