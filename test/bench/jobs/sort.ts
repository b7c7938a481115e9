export { default } from "../../../jobs/sort.ts";
