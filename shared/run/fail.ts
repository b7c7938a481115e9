import { messageOf, RunError } from "../api/errors.ts";
import { type Store, writeAll } from "../store/store.ts";
import { FAILED, occupants, SUCCESS, summaryRecord } from "./occupied.ts";
import { type Failure, JsonRecord, RunRecords } from "./records.ts";
import type { TaskRef } from "./task-spec.ts";

/** `_FAILED.json`. */
export interface FailedRun extends Failure {
  readonly run: string;
  readonly job: string;
}

export function failureOf(error: unknown): Failure {
  return { message: messageOf(error), ...(error instanceof RunError ? error.place : {}) };
}

export function recordTaskFailure(store: Store, ref: TaskRef, failure: Failure): Promise<void> {
  return new RunRecords(store, ref.run, ref.work).taskFailure(ref.wave, ref.task).put({ ...failure, task: ref.task });
}

/**
 * Records why a run failed, unless it has succeeded after all. An output that holds files of others is left untouched:
 * `_FAILED.json` then goes to the folder `elsewhere`, if there is one.
 */
export async function failRun(store: Store, run: string, failure: Failure, elsewhere?: string): Promise<void> {
  const records = new RunRecords(store, run);
  const { job, output } = await records.request.need();
  const ours = async (): Promise<boolean> => {
    const outcome = await records.outcome.get();
    return outcome !== undefined && (await summaryRecord(store, output).get())?.run === records.id;
  };
  const succeeded = async (): Promise<boolean> =>
    Boolean((await records.done.get()) ?? ((await ours()) && (await store.stat(`${output}/${SUCCESS}`))));
  if (await succeeded()) return;

  await records.failure.put(failure);
  const place = async (): Promise<string | undefined> => {
    if (await records.published.get()) return undefined;
    return (await isEmpty(store, output)) || (await ours()) ? output : elsewhere;
  };
  const folder = await place();
  if (!folder) return;
  // A coordinator may be publishing here right now. It writes `_run.json` and `published`, then drops any staged
  // `_FAILED.json`, then removes that file. So one that was staged before the second look cannot follow `_SUCCESS`.
  const record = new JsonRecord<FailedRun>(store, `${folder}/${FAILED}`);
  const writer = store.stage(record.path);
  try {
    const ticket = await writeAll(writer, record.encode({ run: records.id, job, ...failure }));
    await ((await place()) === folder ? store.publish(record.path, ticket) : writer.abort());
  } catch (error) {
    await writer.abort();
    if ((await place()) === folder) throw error;
  }
}

async function isEmpty(store: Store, output: string): Promise<boolean> {
  for await (const _name of occupants(store, output)) return false;
  return true;
}
