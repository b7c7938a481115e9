/** The answer to one of the check's questions about one stage. */
export interface Verdict {
  readonly question: "repeat" | "splits" | "combiner";
  /** `untested` if the input, or an earlier finding, left no way to tell. */
  readonly outcome: "passed" | "failed" | "untested";
  /** One sentence. */
  readonly title: string;
  /** For a failure: a small example, and what to do. */
  readonly detail?: string;
}
