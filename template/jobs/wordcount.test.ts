import { checkJob, runJob } from "fanfold/testing";
import { expect, test } from "vitest";
import wordcount from "./wordcount.ts";

test("counts each word, however the input is split and combined", async () => {
  const lines = ["to be or not", "to be", "to see"];
  const { text } = await runJob(wordcount, lines);
  expect(text).toBe("be\t2\nnot\t1\nor\t1\nsee\t1\nto\t3\n");
  await checkJob(wordcount, lines);
});
