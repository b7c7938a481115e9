import {
  DescribeExecutionCommand,
  ExecutionAlreadyExists,
  ExecutionDoesNotExist,
  ListMapRunsCommand,
  paginateListExecutions,
  type SFNClient,
  StartExecutionCommand,
  StopExecutionCommand,
} from "@aws-sdk/client-sfn";
import { isRunId } from "../../ledger/run-id.ts";
import { isTrialRun } from "./upload-run-id.ts";

export interface Execution {
  readonly status?: string;
  readonly stopDate?: Date;
  readonly cause?: string;
}

/**
 * The executions of runs. A run's first has the run's id for its name, and its resumptions `<id>_1`, `<id>_2` and so
 * on. So they are found without a listing, and two people who resume at once start one execution.
 */
export class Executions {
  readonly #client: SFNClient;
  readonly #stateMachineArn: string;
  /** For each run, how many executions it is known to have. */
  readonly #known = new Map<string, number>();

  constructor(client: SFNClient, stateMachineArn: string) {
    this.#client = client;
    this.#stateMachineArn = stateMachineArn;
  }

  /** One request while the run is going. */
  async latest(id: string): Promise<Execution | undefined> {
    const known = this.#known.get(id) ?? 0;
    let latest: Execution | undefined;
    for (let index = Math.max(0, known - 1); latest?.status !== "RUNNING"; index++) {
      const execution = await this.#describe(id, index);
      // DescribeExecution is eventually consistent, and may not yet see what was just started.
      if (!execution) return index < known ? { status: "RUNNING" } : latest;
      this.#known.set(id, index + 1);
      latest = execution;
    }
    return latest;
  }

  /** The executions before the one that `latest` found, oldest first, as far as Step Functions remembers them. */
  async earlier(id: string): Promise<Execution[]> {
    const found: Execution[] = [];
    for (let index = 0; index < (this.#known.get(id) ?? 0) - 1; index++) {
      const execution = await this.#describe(id, index);
      if (execution) found.push(execution);
    }
    return found;
  }

  /** Starts the execution after the one that `latest` found, which ended at `stoppedAt`. */
  async start(id: string, run: string, stoppedAt?: string): Promise<void> {
    const index = this.#known.get(id) ?? 0;
    const input = JSON.stringify({ run, stoppedAt });
    const start = { stateMachineArn: this.#stateMachineArn, name: nameOf(id, index), input };
    await this.#client.send(new StartExecutionCommand(start)).catch(unless(ExecutionAlreadyExists));
    this.#known.set(id, index + 1);
  }

  /** Stops the execution that `latest` found. */
  async stop(id: string): Promise<void> {
    const executionArn = this.#arn(id, (this.#known.get(id) ?? 1) - 1);
    await this.#client.send(new StopExecutionCommand({ executionArn }));
  }

  /** The ids of the first hundred waves of a run's first execution, by which Step Functions names their results. */
  async mapRuns(id: string): Promise<string[]> {
    const { mapRuns = [] } = await this.#client.send(new ListMapRunsCommand({ executionArn: this.#arn(id, 0) }));
    return mapRuns.map(({ mapRunArn }) => mapRunArn!.split(":").at(-1)!);
  }

  /** The latest execution of each of the `limit` runs that were last started or resumed. */
  async recent(limit: number): Promise<Map<string, Execution>> {
    const found = new Map<string, Execution>();
    const paging = { client: this.#client, pageSize: 1000 };
    for await (const page of paginateListExecutions(paging, { stateMachineArn: this.#stateMachineArn })) {
      for (const execution of page.executions ?? []) {
        const id = execution.name?.split("_")[0] ?? "";
        if (isRunId(id) && !isTrialRun(id) && !found.has(id)) found.set(id, execution);
        if (found.size === limit) return found;
      }
    }
    return found;
  }

  #describe(id: string, index: number): Promise<Execution | undefined> {
    const command = new DescribeExecutionCommand({ executionArn: this.#arn(id, index) });
    return this.#client.send(command).catch(unless(ExecutionDoesNotExist));
  }

  #arn(id: string, index: number): string {
    return `${this.#stateMachineArn.replace(":stateMachine:", ":execution:")}:${nameOf(id, index)}`;
  }
}

function nameOf(id: string, index: number): string {
  return index === 0 ? id : `${id}_${index}`;
}

function unless(expected: typeof ExecutionAlreadyExists | typeof ExecutionDoesNotExist): (error: unknown) => undefined {
  return (error) => {
    if (!(error instanceof expected)) throw error;
  };
}
