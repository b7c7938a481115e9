import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import pMap from "p-map";
import { RunError } from "../../base/errors.ts";
import { Deployment } from "../../drivers/aws/deployment.ts";
import { projectStack } from "../../drivers/aws/project-stack.ts";
import { noticed, uploadObject } from "../../drivers/aws/run-by-upload.ts";
import { findStack, type Stack } from "../../drivers/aws/stack.ts";
import { type Account, accessTo, awsEnvironment } from "../../drivers/localstack/account.ts";
import { startWithApp } from "../../drivers/localstack/deploy.ts";
import { FAN_OUT, readAll } from "../../store/store.ts";
import type { LocalStackOptions, StackResult, TestStack } from "./test-stack.ts";

const START_SECONDS = 120;

export async function startTestStack({ project = ".", stack, context }: LocalStackOptions): Promise<TestStack> {
  const name = stack ?? projectStack(project);
  const { account, server } = await startWithApp({ project: resolve(project), context });
  try {
    return { ...(await testStackIn(account, name)), stop: server.stop };
  } catch (error) {
    await server.stop();
    throw error;
  }
}

/** A stack that is deployed already. */
async function testStackIn(account: Account, name: string | undefined): Promise<Omit<TestStack, "stop">> {
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
  const stack = await findStack({ stack: name }, accessTo(account));
  const upload: TestStack["upload"] = async (key, data = "") => {
    const { id } = await uploadObject(stack, key, Buffer.from(data));
    if (await noticed(stack, id, AbortSignal.timeout(START_SECONDS * 1000))) return id;
    throw new RunError(`${key} started no run in ${START_SECONDS} s. Only <job>/<file> and <job>/<batch>/_READY do.`);
  };
  return {
    environment: { ...awsEnvironment(account), FANFOLD_STACK: stack.name },
    upload,
    async uploadBatch(job, files, ready): Promise<string> {
      const batch = `${job}/${randomUUID()}`;
      const put = ([file, data]: [string, string | Uint8Array]): Promise<void> =>
        stack.store.put(`s3://${stack.inputBucket}/${batch}/${file}`, Buffer.from(data));
      await pMap(Object.entries(files), put, { concurrency: FAN_OUT });
      return upload(`${batch}/_READY`, ready && JSON.stringify(ready));
    },
    result: (id) => resultOf(stack, id),
  };
}

async function resultOf(stack: Stack, id: string): Promise<StackResult> {
  const deployment = new Deployment(stack);
  const summary = await deployment.wait(id);
  // This also checks that the output is still this run's.
  const text = String(await readAll(deployment.read(id)));
  const read = async ({ name }: { name: string }): Promise<[string, Buffer]> => [
    name,
    (await stack.store.get(`${summary.output}/${name}`))!,
  ];
  return { id, text, files: Object.fromEntries(await pMap(summary.files, read, { concurrency: FAN_OUT })), summary };
}
