import { defineJob, type Emit, join, text } from "fanfold";

/** The same records as `join.ts` gives, by `join()`. */
export default defineJob({
  input: join(
    { users: text(), orders: text() },
    {
      on: {
        users: (line) => line.slice(0, line.indexOf(",")),
        orders(line) {
          const first = line.indexOf(",");
          return line.slice(first + 1, line.indexOf(",", first + 1));
        },
      },
    },
  ),
  map({ users: user, orders: order }, emit: Emit<null, string>) {
    const id = user.indexOf(",");
    const number = order.indexOf(",");
    const amount = order.slice(order.indexOf(",", number + 1) + 1);
    emit(
      null,
      `${user.slice(0, id)}\t${user.slice(id + 1, user.indexOf(",", id + 1))}\t${order.slice(0, number)}\t${amount}`,
    );
  },
  reducers: 0,
});
