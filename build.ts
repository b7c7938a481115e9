import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";

const forNode: BuildOptions = { bundle: true, platform: "node", target: "node20" };
const commonJs: BuildOptions = { ...forNode, format: "cjs", outExtension: { ".js": ".cjs" } };

/** `imported` are the folders whose files the kernels import. */
function buildKernels(name: string, folder: string, imported: readonly string[]): void {
  const [binary, stampFile] = [`dist/${name}.wasm`, `dist/${name}.sha256`];
  const sources = [`${folder}/assembly`, ...imported].flatMap((from) =>
    readdirSync(from, { withFileTypes: true })
      .filter((entry) => entry.isFile() && !entry.name.endsWith(".generated.ts"))
      .map((entry) => readFileSync(join(from, entry.name), "utf8")),
  );
  // The compiler takes several seconds, so it runs only when its input has changed.
  const stamp = createHash("sha256").update(sources.join("")).digest("hex");
  if (!existsSync(binary) || !existsSync(stampFile) || readFileSync(stampFile, "utf8") !== stamp) {
    const compiler = createRequire(import.meta.url).resolve("assemblyscript/bin/asc.js");
    execFileSync(process.execPath, [compiler, "--config", `${folder}/assembly/asconfig.json`], { stdio: "inherit" });
    writeFileSync(stampFile, stamp);
  }
  // As text in a module, the kernels reach every bundle, and the tests that run from source, with no loader.
  const wasm = readFileSync(binary, "base64");
  writeFileSync(`${folder}/wasm.generated.ts`, `export const WASM_BASE64: string = "${wasm}";\n`);
}

buildKernels("kernels", "shared/shuffle/kernels", ["shared/shuffle/codec", "shared/base"]);
buildKernels("text-kernels", "shared/formats/text/kernels", ["shared/formats/text/kernels"]);

// Chunks are named by their content, so old ones would pile up and be packed.
rmSync("dist/chunks", { recursive: true, force: true });

await build({
  ...forNode,
  entryPoints: {
    index: "shared/api/index.ts",
    cdk: "infra/index.ts",
    client: "shared/drivers/index.ts",
    testing: "shared/testing/index.ts",
  },
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  splitting: true,
  format: "esm",
  packages: "external",
});

// The Lambda handlers carry their own SDK, which does not load when bundled as an ES module.
await build({
  ...commonJs,
  entryPoints: ["start", "coordinate", "task", "fail"].map((name) => `functions/${name}.ts`),
  outdir: "dist/functions",
  mainFields: ["module", "main"],
});

// Node takes long to load Parquet's libraries as their dozens of ES modules, and every job would pay to parse them if
// they were in the bundles. So they share one file, which only a job with Parquet loads.
const parquetModules = new Set<string>();
const parquetApart: Plugin = {
  name: "parquet-apart",
  setup(bundle): void {
    bundle.onResolve({ filter: /^hyparquet/ }, ({ path }) => ({ path, namespace: "parquet" }));
    bundle.onLoad({ filter: /^/, namespace: "parquet" }, ({ path }) => {
      parquetModules.add(path);
      return { contents: `module.exports = require("./parquet.cjs")["${path}"];` };
    });
  },
};

// One CommonJS file starts fastest, and V8 treats its top-level functions as constants, which the hot loops gain from.
await build({
  ...commonJs,
  entryPoints: { cli: "cli/main.ts", worker: "shared/drivers/local/worker.ts" },
  outdir: "dist",
  define: { "import.meta.url": "__filename" },
  plugins: [parquetApart],
  external: ["@aws-sdk/*", "@hpcc-js/wasm-zstd", "@smithy/*", "esbuild", "./parquet.cjs", "log-update", "picomatch"],
});

const parquetExports = [...parquetModules].sort().map((path) => `export * as "${path}" from "${path}";`);
await build({
  ...commonJs,
  stdin: { contents: parquetExports.join("\n"), resolveDir: "." },
  outfile: "dist/parquet.cjs",
});
