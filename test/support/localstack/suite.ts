import { describe, inject } from "vitest";
import { useAccount } from "./cdk.ts";

/** Importing this points every AWS client of the test, and of the processes it starts, at LocalStack. */
export const localstack = inject("localstack")!;
if (localstack) {
  useAccount(localstack);
  // With these, `deployToLocalStack` uses what is deployed.
  Object.assign(process.env, { LOCALSTACK_ENDPOINT: localstack.endpoint, LOCALSTACK_ACCOUNT: localstack.id });
}

/** `describe`, skipped where no LocalStack can be had. */
export const describeOnLocalStack = describe.skipIf(!localstack);
