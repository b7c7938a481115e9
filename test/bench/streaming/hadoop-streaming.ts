import { existsSync } from "node:fs";
import { join } from "node:path";
import { execute } from "../measure.ts";
import { findJars } from "../peers/install.ts";

export const STREAMING_VERSION = "3.4.2";

/** The class path of Hadoop Streaming, if Hadoop is installed. Its own jar is fetched with Maven the first time. */
export async function streamingJars(cache: string): Promise<string[] | undefined> {
  const hadoop = findJars(
    cache,
    "{hadoop-client-*,commons-cli-*,slf4j-api-*,log4j-{api,core,slf4j2,1.2}-*,jcl-over-slf4j-*}",
  );
  if (hadoop.length === 0) return undefined;
  const folder = join(cache, "peers");
  const jar = join(folder, `hadoop-streaming-${STREAMING_VERSION}.jar`);
  const artifact = `-Dartifact=org.apache.hadoop:hadoop-streaming:${STREAMING_VERSION}`;
  if (!existsSync(jar))
    await execute("mvn", ["-q", "dependency:copy", artifact, `-DoutputDirectory=${folder}`], { cwd: folder });
  return [...hadoop, jar];
}

/** What a run without a cluster needs. By default the client looks only every five seconds whether the job has ended. */
export function localProperties(scratch: string): Record<string, string | number> {
  return {
    "mapreduce.client.completion.pollinterval": 20,
    "hadoop.tmp.dir": scratch,
    "mapreduce.jobtracker.staging.root.dir": scratch,
  };
}
