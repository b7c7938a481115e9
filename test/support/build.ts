import { execFileSync } from "node:child_process";

/** Worker threads, the command line and the Lambda bundles all run from `dist/`, so it must match the source. */
export function setup() {
  execFileSync("npm", ["run", "--silent", "build"], { stdio: "inherit" });
}
