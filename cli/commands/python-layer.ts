import bytes from "bytes";
import { Command, Option } from "commander";
import type { LayerOptions } from "../python-layer/build-layer.ts";

export function pythonLayerCommand(): Command {
  const architecture = new Option("--architecture <name>", "of the functions").choices(["arm64", "x86_64"]);
  return new Command("python-layer")
    .description("build a Lambda layer with Python, for streaming jobs (needs micromamba, and pip for packages)")
    .argument("<folder>", "where to build it")
    .argument("[package...]", "as for pip install")
    .option("-r, --requirements <file>", "a file of packages, as for pip install")
    .option("--python <version>", "Python's version", "3.14")
    .addOption(architecture.default("arm64"))
    .action(build);
}

async function build(folder: string, packages: string[], flags: Omit<LayerOptions, "packages">): Promise<void> {
  const { buildLayer } = await import("../python-layer/build-layer.ts");
  const size = buildLayer(folder, { ...flags, packages });
  console.error(
    `Built Python ${flags.python} for ${flags.architecture} in ${folder} (${bytes.format(size)}). Give MapReduce this prop:\n` +
      `  layers: [new LayerVersion(stack, "Python", { code: Code.fromAsset(${JSON.stringify(folder)}) })]`,
  );
}
