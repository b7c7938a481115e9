import { build } from "esbuild";

await build({
  entryPoints: {
    index: "shared/api/index.ts",
    cli: "cli/main.ts",
    cdk: "infra/index.ts",
    client: "shared/client/index.ts",
    testing: "shared/testing/index.ts",
  },
  outdir: "dist",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  packages: "external",
});

// The Lambda handlers carry their own SDK, which does not load when bundled as an ES module.
await build({
  entryPoints: ["start", "coordinate", "task", "fail"].map((name) => `functions/${name}.ts`),
  outdir: "dist/functions",
  outExtension: { ".js": ".cjs" },
  bundle: true,
  format: "cjs",
  platform: "node",
  target: "node20",
  mainFields: ["module", "main"],
});

// One CommonJS file starts fastest, and V8 treats its top-level functions as constants, which the hot loops gain from.
await build({
  entryPoints: ["shared/client/worker.ts"],
  outfile: "dist/worker.cjs",
  bundle: true,
  format: "cjs",
  platform: "node",
  target: "node20",
  external: ["@aws-sdk/*", "hyparquet", "hyparquet-compressors", "papaparse", "picomatch", "tinyglobby"],
});
