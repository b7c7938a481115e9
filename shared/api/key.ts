export type Scalar = string | number | bigint | boolean | null | Date;
export type Key = Scalar | readonly Scalar[];
export type Order = "asc" | "desc";
