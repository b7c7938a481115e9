// The shuffle's loops over bytes, in AssemblyScript. `../workspace.ts` describes each export.

export { encodeFolded } from "./folded-values";
export { AMOUNTS, FOLDS, fold, takePair } from "./folds";
export {
  endLinesWithLf,
  groupsPassed,
  joinPairs,
  linesPassed,
  passSmallGroups,
  splitLines,
  stoppedGroupEnd,
  stoppedGroupSize,
} from "./line-pairs";
export {
  addPair,
  addSmallGroups,
  addSmallSums,
  groupCount,
  lineCount,
  linesEnd,
  recordCount,
  resetLines,
} from "./lines";
export { beginMerge, drySource, mergeSome, replay, setBlock } from "./merge";
export { encodePairs } from "./pairs";
export { forgetKeys, isRepeat } from "./repeats";
export {
  beginPartition,
  gather,
  hashPartition,
  index,
  indexByHash,
  largestRecord,
  layOutSortBuffer,
  partitionAll,
} from "./sort-buffer";
export { addAmounts, encodeSums, layOutTable, lookUp, lostAt, numberAt, placeAt, rebuild, settle } from "./table";

/** Where the kernels' own data ends. */
export const FREE: u32 = u32(__heap_base);
