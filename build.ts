import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { type BuildOptions, build } from "esbuild";

const forNode: BuildOptions = { bundle: true, platform: "node", target: "node20" };
const commonJs: BuildOptions = { ...forNode, format: "cjs", outExtension: { ".js": ".cjs" } };

// As text in a module, the kernels reach every bundle, and the tests that run from source, with no loader.
const wasm = readFileSync("dist/kernels.wasm", "base64");
writeFileSync("shared/shuffle/kernels.generated.ts", `export const WASM_BASE64: string = "${wasm}";\n`);

// Chunks are named by their content, so old ones would pile up and be packed.
rmSync("dist/chunks", { recursive: true, force: true });

await build({
  ...forNode,
  entryPoints: {
    index: "shared/api/index.ts",
    cdk: "infra/index.ts",
    client: "shared/client/index.ts",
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

// One CommonJS file starts fastest, and V8 treats its top-level functions as constants, which the hot loops gain from.
await build({
  ...commonJs,
  entryPoints: { cli: "cli/main.ts", worker: "shared/client/worker.ts" },
  outdir: "dist",
  define: { "import.meta.url": "__filename" },
  external: ["@aws-sdk/*", "esbuild", "hyparquet", "hyparquet-compressors", "log-update", "picomatch"],
});
