/** Where a run was when it failed, as far as is known. */
export interface Place {
  readonly task?: string;
  readonly file?: string;
  /** In bytes, or in rows for formats that have no byte positions. */
  readonly offset?: number;
  /** The frames of the job's own code. */
  readonly jobStack?: string;
}

/** A failure that no retry can mend: the job's code, its input or a limit. The message is complete for a user. */
export class RunError extends Error {
  override name = "RunError";
  readonly place: Place;

  constructor(message: string, place: Place = {}, cause?: unknown) {
    super(message, cause === undefined ? undefined : { cause });
    this.place = place;
  }
}

/** The request itself is wrong (a setting, a missing input, an occupied output), so nothing was run. */
export class UsageError extends RunError {
  override name = "UsageError";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
