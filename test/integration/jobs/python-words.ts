import { streaming } from "fanfold";

const python = "../../fixtures/hadoop/streaming/python";

export default streaming({
  mapper: "python3 map.py",
  combiner: "python3 sum.py",
  // It imports the layer's package, and modules that need the layer's shared libraries.
  reducer: `python3 -c "import markupsafe._speedups, sqlite3, ssl, lzma; exec(open('sum.py').read())"`,
  files: [`${python}/map.py`, `${python}/sum.py`, `${python}/stop.txt#skip`],
  env: { SHORTEST: "2" },
  reducers: 3,
});
