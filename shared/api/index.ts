export { type Format, text } from "./formats.ts";
