import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { copyFileSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";
import manifest from "./package.json" with { type: "json" };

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
buildKernels("parquet-kernels", "shared/formats/parquet/kernels", ["shared/formats/parquet/kernels"]);

/**
 * Libraries that share a file of their own, which only the code that uses them loads. Node takes long to load them as
 * their many modules, and every job would pay to parse them if they were in the bundles. The files are CommonJS, since
 * the SDK does not load when bundled as an ES module.
 */
const APART = [
  { file: "aws-sdk.cjs", filter: /^@(aws-sdk|smithy)\//, modules: new Set<string>() },
  { file: "parquet-codecs.cjs", filter: /^hyparquet-compressors/, modules: new Set<string>() },
  { file: "parquet.cjs", filter: /^hy(parquet|snappy)/, modules: new Set<string>() },
  { file: "avro.cjs", filter: /^avsc$/, modules: new Set<string>() },
  { file: "archives.cjs", filter: /^(yauzl|xz-decompress)$/, modules: new Set<string>() },
  { file: "zstd.cjs", filter: /^@hpcc-js\/wasm-zstd$/, modules: new Set<string>() },
  { file: "globs.cjs", filter: /^picomatch$/, modules: new Set<string>() },
  { file: "terminal.cjs", filter: /^log-update$/, modules: new Set<string>() },
  { file: "bitmaps.cjs", filter: /^roaring-wasm$/, modules: new Set<string>() },
];

/** An ES module has no `require`, and to import such a file Node would first scan all of it for exports. */
const REQUIRE_IN_DIST = `
  import { createRequire } from "node:module";
  import { PACKAGE_ROOT } from "./shared/drivers/bundler/package-root.ts";
  export default createRequire(PACKAGE_ROOT + "/dist/");`;

const librariesApart: Plugin = {
  name: "libraries-apart",
  setup({ onResolve, onLoad, initialOptions }): void {
    const load = initialOptions.format === "esm" ? 'require("require-in-dist").default' : "require";
    for (const { file, filter, modules } of APART) {
      onResolve({ filter }, ({ path }) => ({ path, namespace: file }));
      onLoad({ filter, namespace: file }, ({ path }) => {
        modules.add(path);
        return { contents: `module.exports = ${load}("./${file}")["${path}"];` };
      });
    }
    onResolve({ filter: /^require-in-dist$/ }, ({ path }) => ({ path, namespace: path }));
    onLoad({ filter: /^/, namespace: "require-in-dist" }, () => ({ contents: REQUIRE_IN_DIST, resolveDir: "." }));
  },
};

/** The folders of the packages that have code in `dist`. */
const bundledPackages = new Set<string>();

async function bundle(options: BuildOptions): Promise<void> {
  const { metafile } = await build({ ...options, metafile: true });
  for (const input of Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs))) {
    const [folder] = /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input) ?? [];
    if (folder) bundledPackages.add(folder);
  }
}

/** Each bundled package's name, version and licence, with each text once, below all the packages that carry it. */
function licenceNotices(): string {
  const packagesByText = new Map<string, string[]>();
  for (const folder of [...bundledPackages].sort()) {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice|copying)/i.test(file));
    const text =
      files.map((file) => readFileSync(join(folder, file), "utf8").trimEnd()).join("\n\n") ||
      `These packages name their licence but carry no text of it. See https://spdx.org/licenses/${license}.html`;
    packagesByText.set(text, [...(packagesByText.get(text) ?? []), `Package: ${name}@${version} (${license})`]);
  }
  const notices = [...packagesByText].map(([text, packages]) => `${packages.join("\n")}\n\n${text}\n`);
  return ["The files in this folder include code from the packages below.\n", ...notices].join(
    `\n${"=".repeat(80)}\n\n`,
  );
}

// These files are named by their content, so old ones would pile up.
for (const folder of ["dist/chunks", "dist/code-cache"]) rmSync(folder, { recursive: true, force: true });

// What package.json has only among its devDependencies is bundled, so users get the very versions of the lock file. An
// installer would choose the newest that the libraries' own ranges allow, and the AWS SDK drops Node 20 within those.
await bundle({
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
  plugins: [librariesApart],
  external: Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies }),
});

// Each Lambda handler is one file, with only as much of the SDK as it uses.
await bundle({
  ...commonJs,
  entryPoints: ["start", "coordinate", "task", "watch", "fail"].map((name) => `functions/${name}.ts`),
  outdir: "dist/functions",
  mainFields: ["module", "main"],
});

// One CommonJS file starts fastest, and V8 treats its top-level functions as constants, which the hot loops gain from.
await bundle({
  ...commonJs,
  entryPoints: {
    cli: "cli/launch.ts",
    "cli-main": "cli/main.ts",
    worker: "shared/drivers/local/launch-worker.ts",
    "worker-main": "shared/drivers/local/worker.ts",
  },
  // Code that comes from V8's cache cannot call import().
  supported: { "dynamic-import": false },
  outdir: "dist",
  define: { "import.meta.url": "__filename" },
  plugins: [librariesApart],
  external: ["esbuild", ...APART.map(({ file }) => `./${file}`)],
});

// A source that is all ASCII is decoded many times faster. Only regular expressions and comments have anything else.
for (const file of ["dist/cli-main.cjs", "dist/worker-main.cjs"]) {
  const escaped = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  writeFileSync(file, readFileSync(file, "utf8").replace(/[\x80-\uffff]/g, escaped));
}

// With getters, a task that needs only S3 sets up none of the other clients.
for (const { file, modules } of APART) {
  const getters = [...modules].sort().map((path) => `get "${path}"() { return require("${path}"); }`);
  await bundle({
    ...commonJs,
    stdin: { contents: `module.exports = { ${getters.join(", ")} };`, resolveDir: "." },
    outfile: `dist/${file}`,
  });
}

// The library of bitmaps looks for its kernel beside its code.
for (const folder of ["dist", "dist/functions"])
  copyFileSync("node_modules/roaring-wasm/index.wasm", `${folder}/index.wasm`);

writeFileSync("dist/THIRD-PARTY-NOTICES.txt", licenceNotices());
