import { refusal } from "../errors.ts";

const DENIED = "permission denied. Check the owner and mode of the file and its folders.";
const IN_THE_WAY = "a file stands where a folder is needed. Move it, or choose another place.";

const ADVICE: Readonly<Record<string, string>> = {
  ENOSPC: "the disk is full. Free some space, or choose a place on another disk.",
  EDQUOT: "the disk quota is used up. Free some space, or choose a place on another disk.",
  EFBIG: "the file is larger than this system allows. Use more reducers, or a place on another disk.",
  EACCES: DENIED,
  EPERM: DENIED,
  EROFS: "the file system is read-only. Choose another place.",
  EEXIST: IN_THE_WAY,
  ENOTDIR: IN_THE_WAY,
  EISDIR: "a folder stands where a file is needed. Move it, or choose another place.",
  ENAMETOOLONG: "the name is too long for the file system. Choose a shorter one.",
  ELOOP: "its symbolic links form a loop. Mend or remove the link.",
};

export function codeOf(error: unknown): string {
  return (error as NodeJS.ErrnoException | undefined)?.code ?? "";
}

/** Turns a lasting file system error into a `RunError` with a remedy, and leaves any other as it is. */
export function explainFileError(error: unknown, path: string): unknown {
  const advice = ADVICE[codeOf(error)];
  return advice ? refusal(path, advice, error) : error;
}

/** The result of an operation on a path, or undefined if nothing is there. */
export function ifPresent<T>(path: string, operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return undefined;
    throw explainFileError(error, path);
  }
}

export function isDiskFull(error: unknown): boolean {
  return /^(ENOSPC|EDQUOT|EFBIG)$/.test(codeOf(error));
}
