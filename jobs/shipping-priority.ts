import { csv, defineJob, type Emit, from, join, sum, top } from "fanfold";

const DAY = "1995-03-15";

const customers = csv({ columns: { custkey: Number, mktsegment: String } });
const orders = csv({ columns: { orderkey: Number, custkey: Number, orderdate: String, shippriority: Number } });
const lineitems = csv({ columns: { orderkey: Number, extendedprice: Number, discount: Number, shipdate: String } });

const openOrders = defineJob({
  input: join({ customers, orders }, { on: { customers: (c) => c.custkey, orders: (o) => o.custkey } }),
  map({ customers, orders }, emit: Emit<null, { orderkey: number; orderdate: string; shippriority: number }>) {
    if (customers.mktsegment === "BUILDING" && orders.orderdate < DAY) emit(null, orders);
  },
  reducers: 0,
});

const revenues = defineJob({
  input: join(
    { open: from(openOrders), lineitems },
    { on: { open: (order) => order.orderkey, lineitems: (item) => item.orderkey } },
  ),
  map({ open, lineitems: item }, emit: Emit<[order: number, date: string, priority: number], number>) {
    const revenue = item.extendedprice * (1 - item.discount);
    if (item.shipdate > DAY) emit([open.orderkey, open.orderdate, open.shippriority], revenue);
  },
  aggregate: sum(),
});

type Ranked = [revenue: number, order: number, date: string, priority: number];

/** The ten unshipped orders with the most revenue: a join of three tables, shaped like TPC-H's third query. */
export default defineJob({
  input: from(revenues),
  map([order, revenue], emit: Emit<null, Ranked>) {
    emit(null, [revenue, ...order]);
  },
  aggregate: top<Ranked>(10),
  *reduce(_, [ranking = []]) {
    for (const [revenue, orderkey, orderdate, shippriority] of ranking) {
      yield { orderkey, revenue: Number(revenue.toFixed(4)), orderdate, shippriority };
    }
  },
  reducers: 1,
  output: csv(),
});
