import { defineJob, type Emit, from, sum, top } from "fanfold";
import { parseRequest } from "./lib/access-log.ts";

const hitsByUrl = defineJob({
  map(line, emit: Emit<string, number>, ctx) {
    const request = parseRequest(line);
    if (request?.url) emit(request.url, 1);
    else if (!request && line.trim()) ctx.reject("not a line of an Apache access log");
  },
  aggregate: sum(),
  settings: { maxBadRecords: 10 },
});

/** The ten most requested URLs of an Apache log, in two stages: count, then rank. */
export default defineJob({
  input: from(hitsByUrl),
  map([url, hits], emit: Emit<null, [hits: number, url: string]>) {
    emit(null, [hits, url]);
  },
  aggregate: top<[hits: number, url: string]>(10),
  *reduce(_, [ranking = []]) {
    for (const [hits, url] of ranking) yield [url, hits];
  },
  reducers: 1,
});
