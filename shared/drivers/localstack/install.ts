import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { RunError } from "../../base/errors.ts";
import { RUNTIME_FILES } from "./runtime-files.ts";

const REQUIREMENTS = join(RUNTIME_FILES, "python/requirements.txt");

/** Ways to make a Python 3.13 environment with pip in it. LocalStack 4.14.0 imports on no other version. */
function makers(home: string): [command: string, ...args: string[]][] {
  const conda = ["create", "-y", "-p", home, "--override-channels", "-c", "conda-forge", "python=3.13", "pip"];
  return [
    ["python3.13", "-m", "venv", home],
    ["uv", "venv", "--seed", "--python", "3.13", home],
    ["micromamba", ...conda],
    ["conda", ...conda],
  ];
}

export class LocalStackUnavailable extends RunError {}

/** The path of a Python that has LocalStack. It is installed on first use, and again when the lock changes. */
export function installLocalStack(project: string): string {
  const home = resolve(project, process.env.FANFOLD_CACHE || ".cache", "localstack");
  const python = join(home, "bin/python");
  const installed = join(home, "requirements.txt");
  const wanted = readFileSync(REQUIREMENTS, "utf8");
  if (existsSync(installed) && readFileSync(installed, "utf8") === wanted) return python;

  console.error(`Installing LocalStack in ${home}. This happens once, and takes about a minute.`);
  const made = makers(home).some(([command, ...args]) => {
    rmSync(home, { recursive: true, force: true });
    // A pyenv shim answers only for the version that is selected.
    return spawnSync(command, args, { stdio: "ignore", env: { ...process.env, PYENV_VERSION: "3.13" } }).status === 0;
  });
  if (!made) {
    throw new LocalStackUnavailable(
      "LocalStack needs python3.13, uv, micromamba or conda, and none of them could make a Python 3.13 environment. " +
        "Install one, or set LOCALSTACK_ENDPOINT to a LocalStack that is running.",
    );
  }
  try {
    execFileSync(python, ["-m", "pip", "install", "--quiet", "--no-deps", "-r", REQUIREMENTS], { stdio: "inherit" });
  } catch (cause) {
    throw new LocalStackUnavailable("pip could not install LocalStack; its own message is above.", {}, cause);
  }
  writeFileSync(installed, wanted);
  return python;
}
