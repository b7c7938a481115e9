import type { Counters } from "../../ledger/counters.ts";
import type { JobRunner } from "../job/job-runner.ts";
import { ConcurrentMapFunction } from "./concurrent-map-operator.ts";
import { MapFunction } from "./map-operator.ts";
import type { MapOperator } from "./operator.ts";

export function mapOperatorOf(runner: JobRunner, counters: Pick<Counters, "mapInputRecords">): MapOperator {
  const Operator = (runner.job.concurrency ?? 1) > 1 ? ConcurrentMapFunction : MapFunction;
  return new Operator(runner, counters);
}
