import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { parseHadoopArguments } from "../../../cli/streaming/hadoop-arguments.ts";
import { streaming } from "../../../shared/api/index.ts";
import { AnyStore } from "../../../shared/store/any-store.ts";
import { runInProcess } from "../../support/run-in-process.ts";
import { projectFile } from "../fanfold.ts";
import { execute, inScratch } from "../measure.ts";
import { defines, java } from "../peers/install.ts";
import { localProperties, STREAMING_VERSION, streamingJars } from "./hadoop-streaming.ts";
import { randomCase } from "./random-cases.ts";

const CASES = 300;

/** Runs random jobs on Hadoop Streaming, all in one JVM, and on Fanfold. Throws unless every part has the same bytes. */
export async function streamingConformance({ cache }: { cache: string }): Promise<void> {
  const jars = await streamingJars(cache);
  if (!jars) throw new Error("Hadoop is not installed. See --install.");
  await inScratch(cache, async (scratch) => {
    const cases = Array.from({ length: CASES }, (_, seed) => {
      const { args, input } = randomCase(seed);
      const path = (name: string): string => join(scratch, `${seed}-${name}`);
      writeFileSync(path("input"), input, "latin1");
      return { args, path, argsFor: (engine: string) => [...args, "-input", path("input"), "-output", path(engine)] };
    });

    const settings = defines({ ...localProperties(scratch), "mapreduce.task.io.sort.mb": 1 });
    const lines = cases.map(({ argsFor }) => `${[...settings, ...argsFor("hadoop")].join("\0")}\n`);
    writeFileSync(join(scratch, "cases"), lines.join(""));
    const [program, ...flags] = java(cache, jars);
    const source = projectFile("test/bench/streaming/StreamingCases.java");
    await execute(program, [...flags, "-XX:TieredStopAtLevel=1", source, "cases"], {
      cwd: scratch,
      maxBuffer: 1 << 28,
    });

    let different = 0;
    for (const { args, path, argsFor } of cases) {
      const { inputs, output, options } = parseHadoopArguments(argsFor("fanfold"), scratch);
      await runInProcess({ store: new AnyStore(), tempDir: scratch }, path("run"), streaming(options), {
        inputs,
        output,
      });
      if (isDeepStrictEqual(partsIn(output), partsIn(path("hadoop")))) continue;
      different++;
      console.log(`${output} differs from ${path("hadoop")}: ${JSON.stringify(args)}`);
    }
    if (different > 0) throw new Error(`${different} of ${CASES} cases differ.`);
    console.log(`All ${CASES} cases match Hadoop Streaming ${STREAMING_VERSION} byte for byte.`);
  });
}

function partsIn(folder: string): [string, Buffer][] {
  const names = readdirSync(folder).filter((name) => name.startsWith("part-"));
  return names.sort().map((name) => [name, readFileSync(join(folder, name))]);
}
