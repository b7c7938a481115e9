import { setTimeout as sleep } from "node:timers/promises";
import { defineJob, type Emit, sum } from "fanfold";

const exists = async (object: string) =>
  (await fetch(`${process.env.AWS_ENDPOINT_URL}/${object}`, { method: "HEAD" })).ok;

/** Counts first words. A test holds a task back, or fails it, until it puts an object into LocalStack's S3. */
export default defineJob({
  async map(line, emit: Emit<string, number>, ctx) {
    const [order = "", argument = ""] = line.split(" ");
    if (order === "say") console.log(argument);
    if (order === "need" && !(await exists(argument))) throw new Error("not \x1b[2Jyet");
    while (order === "await" && !(await exists(argument))) await sleep(500);
    emit((ctx.params.prefix ?? "") + order, 1);
  },
  aggregate: sum(),
});
