// The shuffle's loops over bytes, in AssemblyScript. `shared/shuffle/kernels.ts` describes each export.

export { addPair, addSmallGroups, groupCount, linesEnd, pairCount, resetLines } from "./lines";
export { beginMerge, drySource, mergeSome, replay, setBlock } from "./merge";
export { encodePairs } from "./pairs";
export { beginPartition, gather, index, layOutSortBuffer, sort } from "./sort-buffer";
export { addAmounts, layOutTable, lookUp, lostAt, placeAt, rebuild } from "./table";

/** Where the kernels' own data ends. */
export const FREE: u32 = u32(__heap_base);
