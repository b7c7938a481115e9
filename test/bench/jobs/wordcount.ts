export { default } from "../../../jobs/wordcount.ts";
