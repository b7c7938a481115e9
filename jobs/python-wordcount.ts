import { streaming } from "fanfold";

/** Word count as a Hadoop Streaming job. On AWS it needs a layer with Python. */
export default streaming({
  mapper: "python3 map.py",
  combiner: "python3 sum.py",
  reducer: "python3 sum.py",
  files: ["python/map.py", "python/sum.py"],
});
