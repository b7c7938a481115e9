import { createHash } from "node:crypto";
import { bundleJob } from "./bundle.ts";

/** Tells versions of a job apart, with all that it imports. The source map is left out, so comments do not count. */
export function jobDigest(file: string): string {
  const bundle = bundleJob(file);
  const code = bundle.slice(0, bundle.lastIndexOf("//# sourceMappingURL="));
  return createHash("sha256").update(code).digest("hex").slice(0, 12);
}
