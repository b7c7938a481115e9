/** A command's inputs, once standard input has been saved. */
export interface SavedInputs {
  /** With `STDIN_PATH` in the place of each `-`. */
  readonly inputs: string[];
  /** What standard input held, if it is one of the inputs. */
  readonly stdinFile?: string;
}
