// `npm run localstack`: deploys the stack of cdk.json on LocalStack, and leaves it running until Ctrl-C.
import { awsEnvironment, bootstrap, deploy, useAccount } from "./cdk.ts";
import { DeployedStack } from "./deployed-stack.ts";
import { startLocalStack } from "./server.ts";

console.error("Starting LocalStack and deploying to it. This takes about a minute.");
const localstack = await startLocalStack();
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => localstack.stop().then(() => process.exit()));

const account = { endpoint: localstack.endpoint, id: "000000000000" };
useAccount(account);
await bootstrap(account);
await deploy(account);
const { outputs } = await DeployedStack.named();

const exports = Object.entries(awsEnvironment(account)).map(([name, value]) => `  export ${name}=${value}`);
console.log(`The stack is deployed at ${localstack.endpoint}. In another terminal:

${exports.join("\n")}

  npx fanfold submit wordcount README.md
  npx fanfold list

Or upload, with the AWS command line:

  aws s3 cp README.md s3://${outputs.InputBucket}/wordcount/
  aws s3 ls --recursive s3://${outputs.OutputBucket}/

To run the integration tests against this deployment:

  LOCALSTACK_ENDPOINT=${localstack.endpoint} LOCALSTACK_ACCOUNT=${account.id} npm run test:integration
${localstack.pid ? "\nCtrl-C stops it and discards its data." : ""}`);
