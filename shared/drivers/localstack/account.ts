import { devNull } from "node:os";
import type { Access } from "../aws/stack.ts";

/** One account of one LocalStack, which takes a twelve-digit access key as the account's id. */
export interface Account {
  readonly endpoint: string;
  readonly id: string;
  /** @default "us-east-1" */
  readonly region?: string;
}

export const DEFAULT_REGION = "us-east-1";

/** Points the SDK and both command lines at LocalStack, and away from any real credentials or endpoint. */
export function awsEnvironment({ endpoint, id, region = DEFAULT_REGION }: Account): Record<string, string> {
  return {
    AWS_ENDPOINT_URL: endpoint,
    AWS_ENDPOINT_URL_S3: endpoint,
    AWS_REGION: region,
    AWS_ACCESS_KEY_ID: id,
    AWS_SECRET_ACCESS_KEY: "test",
    AWS_CONFIG_FILE: devNull,
    AWS_SHARED_CREDENTIALS_FILE: devNull,
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
    CDK_DISABLE_CLI_TELEMETRY: "true",
    CDK_DISABLE_VERSION_CHECK: "true",
  };
}

/** The same for a client in this process. */
export function accessTo({ endpoint, id, region = DEFAULT_REGION }: Account): Access {
  return { endpoint, region, credentials: { accessKeyId: id, secretAccessKey: "test" } };
}
