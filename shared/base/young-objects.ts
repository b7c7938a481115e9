import { setFlagsFromString } from "node:v8";

/**
 * If V8 finds the objects of some literal alive during one collection, it makes all later ones in its old generation.
 * Rows die at once, but there they keep their values alive, and a job takes up to half as long again. This holds for the
 * whole process, so call it only in one of Fanfold's own, and before any cached bytecode is loaded.
 */
export function keepObjectsYoung(): void {
  setFlagsFromString("--no-allocation-site-pretenuring");
}
