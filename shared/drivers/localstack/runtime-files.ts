import { join } from "node:path";
import { PACKAGE_ROOT } from "../bundler/package-root.ts";

/** What runs inside LocalStack and its functions. The package ships this folder as it is. */
export const RUNTIME_FILES: string = join(PACKAGE_ROOT, "shared/drivers/localstack/runtime");
