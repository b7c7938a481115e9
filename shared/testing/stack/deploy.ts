import type { LocalStackOptions, TestStack } from "./test-stack.ts";

/** Starts LocalStack, installing it on first use, and deploys the project's stack on it. That takes about a minute. */
export async function deployToLocalStack(options: LocalStackOptions = {}): Promise<TestStack> {
  // Tests of a job in memory should not wait for the AWS SDK to load.
  const { startTestStack } = await import("./on-localstack.ts");
  return startTestStack(options);
}
