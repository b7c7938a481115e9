import { deployToLocalStack, type TestStack } from "fanfold/testing";
import { afterAll, beforeAll, expect, test } from "vitest";

const MINUTE = 60_000;

// The first time, this also installs LocalStack. Keep the stack's tests in this file, so that they share one deployment.
let stack: TestStack;
beforeAll(async () => {
  stack = await deployToLocalStack();
}, 15 * MINUTE);
afterAll(() => stack?.stop(), MINUTE);

test("an upload starts a run, which counts its words", { timeout: 5 * MINUTE }, async () => {
  const run = await stack.upload("wordcount/hamlet.txt", "to be or not to be\n");
  const { text } = await stack.result(run);
  expect(text).toBe("be\t2\nnot\t1\nor\t1\nto\t2\n");
});
