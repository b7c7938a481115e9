#!/usr/bin/env node
import { join } from "node:path";
import { loadCached } from "../shared/drivers/local/code-cache.ts";

process.on("exit", loadCached(join(__dirname, "cli-main.cjs")).keep);
