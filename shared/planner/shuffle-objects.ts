/** Past this many shuffle objects in a stage, neighbouring partitions share one. */
const SHUFFLE_OBJECTS = 1000;

export function shuffleGroupSize(maps: number, reducers: number): number {
  return Math.max(1, Math.ceil(reducers / Math.max(1, Math.floor(SHUFFLE_OBJECTS / maps))));
}
