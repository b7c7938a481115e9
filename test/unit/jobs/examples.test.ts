import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import ordersJoin from "../../../jobs/orders-join.ts";
import pagerank from "../../../jobs/pagerank.ts";
import revenue from "../../../jobs/revenue.ts";
import sessions from "../../../jobs/sessions.ts";
import shippingPriority from "../../../jobs/shipping-priority.ts";
import sort from "../../../jobs/sort.ts";
import tfIdf from "../../../jobs/tf-idf.ts";
import topUrls from "../../../jobs/top-urls.ts";
import { query } from "../../support/duckdb.ts";
import { filesIn, folderWith } from "../../support/folder.ts";
import { runInMemory } from "../../support/run-in-memory.ts";

// Each example runs on its sample, in many splits, and must give the answer of DuckDB or of a plain sort.

const settings = { splitSize: 150, reducers: 3 };
const run = (job, name) => runInMemory(job, filesIn(`jobs/samples/${name}`), { settings });

/** A glob of the parts, for DuckDB to read back. */
function saved(parts) {
  const folder = folderWith();
  for (const [at, part] of parts.entries()) writeFileSync(join(folder, `part-${at}`), part);
  return `${folder}/part-*`;
}

const requests = (name) => `(
  SELECT split_part(line, ' ', 1) AS client, split_part(line, ' ', 7) AS url,
    strptime(regexp_extract(line, '\\[(.*?)\\]', 1), '%d/%b/%Y:%H:%M:%S %z') AS time
  FROM (SELECT unnest(string_split(content, chr(10))) AS line FROM read_text('jobs/samples/${name}/access.log'))
  WHERE regexp_matches(line, '" \\d{3} ') AND len(string_split(line, '"')) % 2 = 1)`;

test("sort gives any lines in the order of their bytes", async () => {
  const lines = fc.sample(fc.string({ unit: fc.constantFrom("a", "B", "é", "\uff5e", "😀", " ") }), { seed: 1 });
  const { parts } = await runInMemory(sort, { a: `${lines.join("\n")}\n` }, { settings });
  const inOrder = lines.map((line) => Buffer.from(line)).sort(Buffer.compare);
  expect(parts.join("")).toBe(`${inOrder.join("\n")}\n`);
  expect(parts.filter(Boolean)).toHaveLength(3);
});

test("sessions", async () => {
  const { parts } = await run(sessions, "sessions");
  const expected = await query(`
    WITH gaps AS (
      SELECT *, epoch(time) - epoch(lag(time) OVER (PARTITION BY client ORDER BY time)) AS gap
      FROM ${requests("sessions")}),
    numbered AS (SELECT *, count(*) FILTER (gap > 1800) OVER (PARTITION BY client ORDER BY time) AS session FROM gaps)
    SELECT client, epoch(min(time)) AS first, epoch(max(time)) AS last, count(*) AS requests
    FROM numbered GROUP BY client, session ORDER BY ALL`);
  expect(new Set(expected.map(({ client }) => client)).size).toBeLessThan(expected.length);
  expect(
    await query(`SELECT client, epoch(start) AS first, epoch("end") AS last, requests
      FROM read_csv('${saved(parts)}', header = true, types = {start: TIMESTAMP, "end": TIMESTAMP, requests: BIGINT})
      ORDER BY ALL`),
  ).toEqual(expected);
});

test("top-urls", async () => {
  const { lines } = await runInMemory(topUrls, filesIn("jobs/samples/top-urls"), { settings: { splitSize: 500 } });
  const expected = await query(`
    SELECT url, count(*) AS hits FROM ${requests("top-urls")} GROUP BY url ORDER BY hits DESC, url DESC LIMIT 10`);
  expect(lines).toHaveLength(10);
  expect(lines).toEqual(expected.map(({ url, hits }) => `${url}\t${hits}`));
});

test("revenue", async () => {
  const { parts } = await run(revenue, "revenue");
  const expected = await query(`
    SELECT country, name, sum(revenue) AS total, avg(revenue) AS mean, count(DISTINCT customer) AS customers
    FROM 'jobs/samples/revenue/sales.csv' LEFT JOIN 'jobs/samples/revenue/countries.csv' ON country = code
    GROUP BY ALL ORDER BY country`);
  expect(expected.length).toBeGreaterThan(3);
  const types = "{total: DOUBLE, mean: DOUBLE, customers: BIGINT}";
  expect(await query(`FROM read_csv('${saved(parts)}', header = true, types = ${types}) ORDER BY country`)).toEqual(
    expected.map((row) => ({ ...row, total: expect.closeTo(row.total, 9), mean: expect.closeTo(row.mean, 9) })),
  );
});

test("shipping-priority", async () => {
  const files = filesIn("jobs/samples/shipping-priority");
  const { parts } = await runInMemory(shippingPriority, files, { settings: { splitSize: 300 } });
  const table = (name) => `'jobs/samples/shipping-priority/${name}.csv'`;
  const expected = await query(`
    SELECT orderkey, round(sum(extendedprice * (1 - discount)), 4) AS revenue, orderdate, shippriority
    FROM ${table("customers")} JOIN ${table("orders")} USING (custkey) JOIN ${table("lineitems")} USING (orderkey)
    WHERE mktsegment = 'BUILDING' AND orderdate < '1995-03-15' AND shipdate > '1995-03-15'
    GROUP BY orderkey, orderdate, shippriority ORDER BY revenue DESC LIMIT 10`);
  expect(expected).toHaveLength(10);
  expect(await query(`FROM read_csv('${saved(parts)}')`)).toEqual(expected);
});

test("tf-idf", async () => {
  const { lines } = await runInMemory(tfIdf, filesIn("jobs/samples/tf-idf"), { settings: { splitSize: 30 } });
  const expected = await query(`
    WITH words AS (
      SELECT parse_filename(filename) AS doc, unnest(regexp_extract_all(lower(content), '[a-z]+')) AS term
      FROM read_text('jobs/samples/tf-idf/*')),
    counts AS (SELECT term, doc, count(*) AS n FROM words GROUP BY ALL)
    SELECT term, doc, n * ln((SELECT count(DISTINCT doc) FROM words) / count(*) OVER (PARTITION BY term)) AS score
    FROM counts ORDER BY term, doc`);
  expect(lines.map((line) => line.split("\t")).map(([term, doc, score]) => ({ term, doc, score: +score }))).toEqual(
    expected.map((row) => ({ ...row, score: expect.closeTo(row.score, 12) })),
  );
});

test("pagerank", async () => {
  const files = filesIn("jobs/samples/pagerank");
  const links = String(files["links.txt"])
    .trim()
    .split("\n")
    .map((line) => line.split(" "));
  let ranks = new Map(
    links
      .flat()
      .sort()
      .map((page) => [page, 1]),
  );
  let rounds = 0;
  for (let moved = true; moved; rounds++) {
    const before = ranks;
    const share = (page) => before.get(page) / links.filter(([source]) => source === page).length;
    const received = (page) => links.reduce((total, [source, to]) => total + (to === page ? share(source) : 0), 0);
    ranks = new Map([...before.keys()].map((page) => [page, 0.15 + 0.85 * received(page)]));
    moved = [...ranks].some(([page, rank]) => Math.abs(rank - before.get(page)) > 0.001);
  }
  const { lines, summary } = await runInMemory(pagerank, files, { settings: { splitSize: 60 } });
  expect(summary).toMatchObject({ rounds, converged: true });
  expect(lines.map((line) => line.split("\t")).map(([page, rank]) => [page, +rank])).toEqual(
    [...ranks].map(([page, rank]) => [page, expect.closeTo(rank, 12)]),
  );
});

test("orders-join", async () => {
  const { parts } = await run(ordersJoin, "orders-join");
  const expected = await query(`
    SELECT orders.*, name FROM 'jobs/samples/orders-join/orders.jsonl' AS orders
    LEFT JOIN 'jobs/samples/orders-join/users.csv' AS users ON orders.user = users.id ORDER BY "order"`);
  expect(expected.map(({ name }) => name)).toContain(null);
  expect(await query(`FROM read_ndjson('${saved(parts)}') ORDER BY "order"`)).toEqual(expected);
});
