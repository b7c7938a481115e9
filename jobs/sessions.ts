import { csv, defineJob, type Emit } from "fanfold";
import { parseRequest } from "./lib/access-log.ts";

const GAP_MS = 30 * 60_000;

/** Cuts each client's requests into sessions, wherever more than 30 minutes pass between two. */
export default defineJob({
  map(line, emit: Emit<[client: string, time: Date], Date>, ctx) {
    const request = parseRequest(line);
    if (request) emit([request.client, request.time], request.time);
    else if (line.trim()) ctx.reject("not a line of an Apache access log");
  },
  // A secondary sort: one group for each client, with its times already in order.
  groupBy: 1,
  *reduce([client], times) {
    let session: { client: string; start: Date; end: Date; requests: number } | undefined;
    for (const time of times) {
      if (session && time.getTime() - session.end.getTime() <= GAP_MS) {
        session.end = time;
        session.requests++;
      } else {
        if (session) yield session;
        session = { client, start: time, end: time, requests: 1 };
      }
    }
    if (session) yield session;
  },
  output: csv({ columns: ["client", "start", "end", "requests"] }),
  settings: { maxBadRecords: 10 },
});
