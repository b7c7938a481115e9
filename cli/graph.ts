import type { Link, Links } from "../shared/ledger/links.ts";
import type { StageSummary } from "../shared/ledger/summary.ts";

/** What a plan and a summary both know of their stages. */
export interface Pipeline {
  readonly graph?: readonly Links[];
  readonly stages: readonly Pick<StageSummary, "joins">[];
}

/** What each stage of a graph does, for `plan`, the summary and the report. Stages count from 1 there. */
export function describeStages({ graph = [], stages }: Pipeline): string[] {
  return graph.map(({ inputs, sides, keys }, index) => {
    const joins = stages[index]?.joins;
    const joinedBy = graph.findIndex((other) => other.keys === index);
    const feeds = stages[joinedBy]?.joins;
    const reads = `reads ${sources(inputs) || "files"}`;
    const phrases = [
      joins && keys !== undefined ? describeJoin(joins, keys) : reads,
      feeds && `sorts ${feeds.method === "map" ? feeds.small : "both sides"} by key for stage ${joinedBy + 1}`,
      sides.length > 0 && `with the side input ${sources(sides)}`,
    ];
    return phrases.filter(Boolean).join(", ");
  });
}

function sources(links: readonly Link[]): string {
  return links.map(({ name, stage }) => `${name ? `${name} from ` : ""}stage ${stage + 1}`).join(" and ");
}

function describeJoin({ method, small }: NonNullable<StageSummary["joins"]>, keys: number): string {
  return method === "map"
    ? `joins in the map: each task holds ${small} in memory`
    : `joins in the shuffle: each task merges a share of what stage ${keys + 1} sorted`;
}
