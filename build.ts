import { build } from "esbuild";

await build({
  entryPoints: {
    index: "shared/api/index.ts",
  },
  outdir: "dist",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  packages: "external",
});
