import { execFileSync } from "node:child_process";
import { estimate } from "../../../shared/planner/cost/estimate.ts";
import { layOut } from "../../../shared/planner/layout.ts";
import { HollowStore, INPUT, type Input } from "./hollow-store.ts";
import { INPUTS, SHUFFLE_ALL, simulateScale } from "./scale.ts";

// npm run scale: the figures of docs/scale.md. Each input gets a process of its own, so that its peak memory is its own.
const [name] = process.argv.slice(2);
if (name) console.log(JSON.stringify(await figuresOf(INPUTS[name as keyof typeof INPUTS])));
else {
  for (const each of Object.keys(INPUTS)) {
    console.log(each);
    console.table(
      JSON.parse(String(execFileSync(process.execPath, [...process.execArgv, import.meta.filename, each]))),
    );
  }
}

async function figuresOf(input: Input) {
  const simulated = await simulateScale(input);
  const peakMb = Math.round(process.resourceUsage().maxRSS / 1024);
  const modelled = async (maxConcurrency: number) =>
    estimate(await layOut(new HollowStore(input), SHUFFLE_ALL, { inputs: [INPUT], settings: { maxConcurrency } }));
  const { usage, cost, seconds } = await modelled(100);
  return {
    ...simulated,
    peakMb,
    ...usage,
    ...cost,
    secondsAt100: seconds,
    secondsAt1000: (await modelled(1000)).seconds,
  };
}
