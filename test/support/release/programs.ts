import { spawn } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join, relative, resolve } from "node:path";
import { ended } from "../cli.ts";
import { STORED_RUNS, stackWith, textOf } from "./stored-runs.ts";

export const PROGRAMS = resolve("test/fixtures/release-programs");

/** Fields that differ between two runs, or that tell how a result was reached, which a later version may change. */
const UNPROMISED = new Set([
  ...["formatVersion", "run", "startedAt", "seconds", "tasks", "stages", "cost", "usage", "waves", "assumptions"],
  ...["bytes", "shuffleBytes", "spills", "spilledRecords", "mergePasses", "reduceInputRecords", "title", "detail"],
  ...["combineInputRecords", "combineOutputRecords", "mapOutputBytes", "outputBytes", "prices"],
]);

/**
 * Runs `fanfold …` or `<program>.ts …` in a copy of the release's programs, with the built package at `root` installed,
 * beside a stack that holds the release's runs. It gives all that a user's script could rely on afterwards.
 */
export async function observe(command: string, root = resolve(".")) {
  const cwd = projectWith(root);
  const stack = await stackWith(...Object.values(STORED_RUNS).filter(({ status }) => status.state !== "refused"));
  stack.executions.set(STORED_RUNS["left-after-plan"]!.id, { status: "RUNNING" });
  if (command.includes("--wait")) Object.assign(stack.started, { status: "FAILED", cause: "Nothing runs here." });
  const stored = new Set(stack.model.objects.keys());
  const general = (text: string) =>
    text.replaceAll(cwd, "<project>").replace(/\b(?!20261201T10)\d{8}T\d{6}Z-[0-9a-f]{10}/g, "<run>");
  const parse = (text: string) => JSON.parse(general(text), (key, value) => (UNPROMISED.has(key) ? undefined : value));
  try {
    const [program, ...args] = command
      .split(" ")
      .map((word) => STORED_RUNS[/^@(.*)/.exec(word)?.[1] ?? ""]?.id ?? word);
    const start = program === "fanfold" ? [join(root, "dist/cli.cjs")] : ["--import", "tsx", program!];
    const inherited = Object.entries(process.env).filter(([name]) => !/^(AWS|FANFOLD)_/.test(name));
    const env = {
      ...Object.fromEntries(inherited),
      ...stack.environment,
      AWS_SHARED_CREDENTIALS_FILE: join(cwd, "credentials"),
    };
    const { code, stdout, stderr } = await ended(spawn(process.execPath, [...start, ...args], { cwd, env }));

    const forPrograms = program !== "fanfold" || args.includes("--json");
    const printed = forPrograms && stdout ? parse(stdout) : undefined;
    const files = filesBelow(join(cwd, "out")).map(([name, bytes]) => {
      if (name.endsWith(".html")) return [name, "<page>"];
      return [name, /_run\.json$/.test(name) ? parse(bytes.toString()) : general(textOf(name, bytes))];
    });
    const requests = [...stack.model.objects]
      .filter(([name]) => !stored.has(name) && name.endsWith("/request.json"))
      .map(([, { data }]) => parse(data.toString()))
      // Where a local input is uploaded to is the client's own affair.
      .map(({ inputs, ...request }) => ({
        ...request,
        inputs: inputs.map((url) => url.replace(/_uploads\/.*\//, "")),
      }));
    const text = command.startsWith("fanfold run") && command.includes("-o -") ? stdout : undefined;
    const seen = { code, printed, text, files: Object.fromEntries(files), requests };
    return { seen: JSON.parse(JSON.stringify(seen)), stdout, stderr };
  } finally {
    await stack.close();
    rmSync(cwd, { recursive: true });
  }
}

function projectWith(root: string): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "fanfold-test-")));
  cpSync(PROGRAMS, folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
  writeFileSync(join(folder, "credentials"), "[night]\naws_access_key_id = test\naws_secret_access_key = test\n");
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(root, join(folder, "node_modules/fanfold"));
  for (const name of ["aws-cdk-lib", "constructs", "tsx"]) {
    symlinkSync(join(root, "node_modules", name), join(folder, "node_modules", name));
  }
  return folder;
}

function filesBelow(folder: string): [name: string, bytes: Buffer][] {
  if (!existsSync(folder)) return [];
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = entries.map((entry) => join(entry.parentPath, entry.name)).sort();
  return paths.map((path) => [relative(folder, path), readFileSync(path)]);
}

/** The properties for which CloudFormation's reference says "Update requires: Replacement". */
const REPLACING = {
  "AWS::S3::Bucket": ["BucketName", "BucketNamePrefix", "BucketNamespace"],
  "AWS::StepFunctions::StateMachine": ["StateMachineName", "StateMachineType"],
};

/** What must stay the same in a template for an update to keep its buckets and state machines, and be found by clients. */
export function identityOf({ Resources, Outputs }) {
  const kept = Object.entries<{ Type: string; Properties: object; DeletionPolicy: string }>(Resources)
    .filter(([, { Type }]) => Type in REPLACING)
    .map(([id, { Type, Properties = {}, DeletionPolicy }]) => {
      const replacing = REPLACING[Type].map((name) => [name, Properties[name] ?? null]);
      return [
        id,
        { Type, keptOnDelete: DeletionPolicy?.startsWith("Retain") ?? false, ...Object.fromEntries(replacing) },
      ];
    });
  return { resources: Object.fromEntries(kept), outputs: Object.keys(Outputs) };
}
