#!/usr/bin/env node
import { join } from "node:path";
import { keepObjectsYoung } from "../shared/base/young-objects.ts";
import { loadCached } from "../shared/drivers/local/code-cache.ts";

keepObjectsYoung();
process.on("exit", loadCached(join(__dirname, "cli-main.cjs")).keep);
