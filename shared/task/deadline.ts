/** A task stops taking records when this share of its time is gone. The rest is for merging and uploading. */
const WORKING_SHARE = 0.7;

/** Tells an operator when to stop, and leave the rest of its work to another task. */
export interface Deadline {
  /** Ask before each record. The first is always taken, so that the work comes to its end. */
  isNear(): boolean;
}

/** `killedAt` is in milliseconds since 1970. */
export function deadlineAt(killedAt: number | undefined): Deadline | undefined {
  if (killedAt === undefined) return undefined;
  const stopAt = Date.now() + (killedAt - Date.now()) * WORKING_SHARE;
  let records = 0;
  return { isNear: () => records++ > 0 && Date.now() >= stopAt };
}
