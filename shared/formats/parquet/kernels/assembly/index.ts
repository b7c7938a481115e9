// The loops over a Parquet page's bytes, in AssemblyScript. `../load.ts` describes each export.

export { findLeast, foundGreatest } from "./bounds";
export { dealRows, dealtRows } from "./deal";
export { divide } from "./decimals";
export { beginDictionary, dictionaryBytes, entryCount, indexedBytes, indexValues } from "./dictionary";
export { decodeRuns } from "./runs";
