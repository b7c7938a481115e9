import { join } from "node:path";
import { loadCached } from "./code-cache.ts";
import type * as worker from "./worker.ts";

const { exports, keep } = loadCached<typeof worker>(join(__dirname, "worker-main.cjs"));
exports.serve(keep);
