import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { dirname, join, resolve } from "node:path";
import bytes from "bytes";
import { RunError, UsageError } from "../../shared/base/errors.ts";
import { MB } from "../../shared/base/units.ts";
import { copyRuntime, filesBelow } from "./copy-runtime.ts";

export interface LayerOptions {
  /** Such as `3.14`. */
  readonly python: string;
  readonly architecture: "arm64" | "x86_64";
  readonly packages: readonly string[];
  readonly requirements?: string;
}

/** Not `lib`, which Lambda puts on the library path of Node too. */
const RUNTIME = "fanfold-python";
/** The minor version of glibc 2 in Amazon Linux 2023, on which Lambda's Node runtime stands. */
const GLIBC = 34;
/** A function and its layers may take 250 MB together. */
const MOST_BYTES = 240 * MB;

/** Builds a layer from packages that are already compiled, so any machine can build for either architecture. Returns its size. */
export function buildLayer(folder: string, options: LayerOptions): number {
  if (!/^3\.\d+$/.test(options.python)) throw new UsageError(`--python must be such as 3.14, not ${options.python}.`);
  if (fs.existsSync(folder) && !fs.existsSync(join(folder, RUNTIME)) && fs.readdirSync(folder).length > 0) {
    throw new UsageError(`${folder} holds files that are no Python layer. Name a new folder.`);
  }
  const parent = dirname(resolve(folder));
  fs.mkdirSync(parent, { recursive: true });
  const work = fs.mkdtempSync(join(parent, ".fanfold-layer-"));
  try {
    const [environment, layer] = [join(work, "environment"), join(work, "layer")];
    installPython(environment, options);
    copyRuntime(environment, join(layer, RUNTIME), options.python, (target) => installPackages(target, options));
    writeLaunchers(join(layer, "bin"), options.python);
    const size = filesBelow(layer).reduce((total, file) => total + fs.statSync(file).size, 0);
    if (size > MOST_BYTES) {
      throw new RunError(
        `The layer takes ${bytes.format(size)}, and Lambda has room for 240MB. Leave some packages out.`,
      );
    }
    fs.mkdirSync(folder, { recursive: true });
    for (const name of ["bin", RUNTIME]) {
      fs.rmSync(join(folder, name), { recursive: true, force: true });
      fs.renameSync(join(layer, name), join(folder, name));
    }
    return size;
  } finally {
    fs.rmSync(work, { recursive: true, force: true });
  }
}

function installPython(prefix: string, { python, architecture }: LayerOptions): void {
  const platform = architecture === "arm64" ? "linux-aarch64" : "linux-64";
  const source = ["--override-channels", "--channel", "conda-forge", "--platform", platform];
  const args = ["create", "--yes", "--quiet", "--no-pyc", "--prefix", prefix, ...source, `python=${python}`];
  runTool("micromamba", args, "Install micromamba, which fetches Python from conda-forge.");
}

function installPackages(target: string, { python, architecture, packages, requirements }: LayerOptions): void {
  const wanted = [...(requirements ? ["--requirement", requirements] : []), ...packages];
  if (wanted.length === 0) return;
  const machine = architecture === "arm64" ? "aarch64" : "x86_64";
  const tags = [...Array.from({ length: GLIBC - 16 }, (_, older) => `manylinux_2_${GLIBC - older}`), "manylinux2014"];
  const platforms = tags.flatMap((tag) => ["--platform", `${tag}_${machine}`]);
  const wheels = ["--only-binary=:all:", "--implementation", "cp", "--python-version", python, ...platforms];
  const args = ["-m", "pip", "install", "--quiet", "--no-compile", "--target", target, ...wheels, ...wanted];
  runTool("python3", args, "Install any Python 3 with pip, which fetches the packages.");
}

function runTool(program: string, args: readonly string[], ifMissing: string): void {
  const env = {
    ...process.env,
    CONDA_OVERRIDE_GLIBC: `2.${GLIBC}`,
    PIP_DISABLE_PIP_VERSION_CHECK: "1",
    PIP_ROOT_USER_ACTION: "ignore",
  };
  const { error, status } = spawnSync(program, args, { env, stdio: ["ignore", 2, 2] });
  if (error) throw new UsageError(`${program} cannot be run (${error.message}). ${ifMissing}`);
  if (status !== 0) throw new RunError(`The layer was not built, because ${program} failed. Its message is above.`);
}

/** Lambda has a layer's `bin` on its PATH. A layer is read-only, so Python keeps what it compiles in the temporary folder. */
function writeLaunchers(folder: string, python: string): void {
  const script = [
    "#!/bin/sh",
    "case $0 in /*) self=$0 ;; *) self=$PWD/$0 ;; esac",
    `home=\${self%/*}/../${RUNTIME}`,
    `export SSL_CERT_FILE="\${SSL_CERT_FILE:-$home/cacert.pem}" PYTHONTZPATH="\${PYTHONTZPATH:-/usr/share/zoneinfo:$home/zoneinfo}"`,
    `export PYTHONPYCACHEPREFIX="\${PYTHONPYCACHEPREFIX:-/tmp/fanfold-pycache}"`,
    `exec "$home/bin/python${python}" "$@"\n`,
  ].join("\n");
  fs.mkdirSync(folder);
  for (const name of ["python", "python3", `python${python}`])
    fs.writeFileSync(join(folder, name), script, { mode: 0o755 });
}
