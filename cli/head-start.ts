import { startSpareThread } from "../shared/drivers/local/threads.ts";

// A worker thread takes as long to start as the rest of the command takes to load, so this is imported first.
if (process.argv[2] === "run" || process.argv[2] === "streaming") startSpareThread();
