import { createRequire } from "node:module";
import { dirname } from "node:path";

/** The folder of the Fanfold package, whether it is a checkout or installed. */
export const PACKAGE_ROOT: string = dirname(createRequire(import.meta.url).resolve("fanfold/package.json"));
