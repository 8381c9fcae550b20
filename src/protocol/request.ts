import type { z } from 'zod';

/** One request of the window's protocol. Parameters are parsed on arrival; the result is only typed. */
export type RequestSpec<Params extends z.ZodType = z.ZodType, Result = unknown> = { params: Params; result?: Result };

/** `request(schema).returns<Result>()` declares a request. */
export function request<Params extends z.ZodType>(params: Params): { returns<Result>(): RequestSpec<Params, Result> } {
  return { returns: () => ({ params }) };
}

/** The functions that answer a table of requests. */
export type Handlers<Table extends Record<string, RequestSpec>> = {
  [Name in keyof Table]: Table[Name] extends RequestSpec<infer Params, infer Result>
    ? (params: z.output<Params>) => Result | Promise<Result>
    : never;
};
