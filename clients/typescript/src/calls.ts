import { type Abortable, backoff, sleep } from "./abort.js";
import type { CoreActions } from "./core-actions.js";
import { badRequest } from "./errors.js";
import { jsonIn } from "./http.js";
import type { ActionInput, ActionName, ActionOutput, AnyProject, AnyValue, ProjectTypes } from "./schema.js";
import { type CallOptions, type Result, responseOf, resultsIn, type Transport } from "./transport.js";

/** An action's payload, which may be left out if an empty one will do, and the call's options. */
type PayloadAndOptions<Input> =
  Record<never, never> extends Input
    ? [payload?: Input, options?: CallOptions]
    : [payload: Input, options?: CallOptions];

/** A request that runs on in the server. */
export interface StartedCall<Output> {
  /** Gives the response through `callResult`, also after a reload, for 15 minutes. */
  resultId: string;
  /** Waits for the response. */
  result(options?: Abortable): Promise<Output>;
}

export interface ScheduleOptions extends CallOptions {
  /** When the event goes out, as a date or an RFC 3339 time. */
  at: Date | string;
  /** Names the event, so that it can be replaced or cancelled. */
  key?: string;
}

/** The actions of the project's services. */
export interface Calls<P extends ProjectTypes = AnyProject> {
  /** Sends a request or a get and gives the response, or sends an event and gives null once it is stored. */
  call<A extends ActionName<P>>(action: A, ...rest: PayloadAndOptions<ActionInput<P, A>>): Promise<ActionOutput<P, A>>;
  /** As `call`, but it gives what each receiver answered, failures included. */
  callAll<A extends ActionName<P>>(
    action: A,
    ...rest: PayloadAndOptions<ActionInput<P, A>>
  ): Promise<Result<ActionOutput<P, A>>[]>;
  /** Starts a request that may take longer than a connection lasts. */
  startCall<A extends ActionName<P>>(
    action: A,
    ...rest: PayloadAndOptions<ActionInput<P, A>>
  ): Promise<StartedCall<ActionOutput<P, A>>>;
  /** Waits for the response of a request that `startCall` began. */
  callResult<Output = AnyValue>(resultId: string, options?: Abortable): Promise<Output>;
  /** Sends an event later. */
  scheduleEvent<A extends ActionName<P>>(
    action: A,
    payload: ActionInput<P, A>,
    options: ScheduleOptions,
  ): Promise<void>;
  /** Gives false if no event was waiting under that key. */
  cancelEvent(key: string, options?: CallOptions): Promise<boolean>;
  /** Sends a message to a user's open sockets, where `onMessage` hears it. It is not stored. */
  sendMessage(userId: string, message: unknown, options?: CallOptions & { connectionId?: string }): Promise<void>;
}

export function createCalls(transport: Transport): Calls {
  async function callResult<Output>(resultId: string, { signal }: Abortable = {}): Promise<Output> {
    type State = CoreActions["rbs.core.request.GET_RESULT"]["output"];
    for (let polls = 0; ; polls++) {
      const { status, responses } = await transport.send<State>("GET_RESULT", { resultId }, { signal });
      if (status === "DONE") return responseOf(responses as Result<Output>[]);
      await transport.http.abortable(signal, (either) => sleep(backoff(Math.min(polls, 3)), either));
    }
  }

  return {
    call: (action: string, payload?: unknown, options?: CallOptions) =>
      transport.send<AnyValue>(action, payload, options),
    callAll: (action: string, payload?: unknown, options?: CallOptions) =>
      transport.send(action, payload, options, resultsIn<AnyValue>),
    async startCall(action: string, payload?: unknown, options?: CallOptions) {
      // Core would run anything else at once, and keep no result.
      if (action.split(".")[2] !== "request") throw badRequest(`${action} is not a request`);
      const headers = { ...options?.headers, prefer: "respond-async" };
      const { resultId } = await transport.send(action, payload, { ...options, headers }, resultIdIn);
      return { resultId, result: (options?: Abortable) => callResult<AnyValue>(resultId, options) };
    },
    callResult,
    async scheduleEvent(action, payload, { at, key, targetServiceId, ...options }) {
      await transport.send("SCHEDULE_EVENT", { action, payload, at, key, targetServiceId }, options);
    },
    async cancelEvent(key, options) {
      return (await transport.send<{ cancelled: boolean }>("CANCEL_EVENT", { key }, options)).cancelled;
    },
    async sendMessage(userId, message, options) {
      await transport.send("SEND_TO_SOCKET", { userId, message, connectionId: options?.connectionId }, options);
    },
  };
}

function resultIdIn(response: Response): Promise<{ resultId: string }> {
  return jsonIn(response, (body: { resultId: string }) => body.resultId);
}
