import { csv, defineJob, type Emit, join } from "fanfold";

/** The same records as `join.ts` gives, by `join()`. */
export default defineJob({
  input: join(
    {
      users: csv({ columns: ["id", "name"] }),
      orders: csv({ columns: { number: Number, user: String, amount: Number } }),
    },
    { on: { users: (user) => user.id, orders: (order) => order.user } },
  ),
  map({ users, orders }, emit: Emit<null, [id: string, name: string, number: number, amount: number]>) {
    emit(null, [users.id, users.name, orders.number, orders.amount]);
  },
  reducers: 0,
});
