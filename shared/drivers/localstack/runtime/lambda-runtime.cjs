// What Lambda's Node runtime does for a handler, over one JSON line each way. python/process_executor.py starts it.
const { writeFileSync } = require("node:fs");
const { join } = require("node:path");
const { createInterface } = require("node:readline");

const replies = Number(process.argv[2]);
const [file, exported] = process.env._HANDLER.split(".");

async function invoke(request) {
  const context = {
    awsRequestId: request["invoke-id"],
    invokedFunctionArn: request["invoked-function-arn"],
    functionName: process.env.AWS_LAMBDA_FUNCTION_NAME,
    memoryLimitInMB: process.env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE,
    getRemainingTimeInMillis: () => request.deadline - Date.now(),
  };
  try {
    const handler = require(join(process.env.LAMBDA_TASK_ROOT, `${file}.cjs`))[exported];
    return { failed: false, body: (await handler(JSON.parse(request.payload), context)) ?? null };
  } catch (error) {
    console.error(error);
    return {
      failed: true,
      body: { errorType: error.name, errorMessage: error.message, trace: error.stack?.split("\n") },
    };
  }
}

createInterface({ input: process.stdin })
  .on("line", async (line) => writeFileSync(replies, `${JSON.stringify(await invoke(JSON.parse(line)))}\n`))
  .on("close", () => process.exit());
