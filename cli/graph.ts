import type { Link, Links } from "../shared/ledger/links.ts";

/** What a stage of a graph reads, as a phrase for `plan`, the summary and the report. Stages count from 1 there. */
export function describeStage({ inputs, sides }: Links): string {
  const source = ({ name, stage }: Link): string => `${name ? `${name} from ` : ""}stage ${stage + 1}`;
  const reads = `reads ${inputs.map(source).join(" and ") || "files"}`;
  return sides.length > 0 ? `${reads}, with the side input ${sides.map(source).join(" and ")}` : reads;
}
