export { pickCsv } from "./csv";
export { pickJson } from "./json";
export { reachedByte, textBytes } from "./slots";
