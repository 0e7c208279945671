import type { Abortable } from "./abort.js";
import type { CoreActions } from "./core-actions.js";
import type { Transport } from "./transport.js";

export type Account = CoreActions["rbs.core.request.MY_ACCOUNT"]["output"];
export type AccountChanges = CoreActions["rbs.core.request.UPDATE_MY_ACCOUNT"]["input"];

/** The user's own account. All but `get` fail with `RECENT_LOGIN_NEEDED` unless the user has just signed in. */
export interface MyAccount {
  /** Null if the user has no account, as an anonymous one has not. */
  get(options?: Abortable): Promise<Account | null>;
  /** A new email needs the `code` that `auth.sendCode` mailed to it. */
  update(changes: AccountChanges, options?: Abortable): Promise<Account>;
  /** Gives a secret for an authenticator app. Show its `uri` as a QR code. */
  beginOtp(options?: Abortable): Promise<CoreActions["rbs.core.request.BEGIN_OTP"]["output"]>;
  /** Turns the second factor on, given the app's first code. The user must save the recovery codes. */
  confirmOtp(otp: string, options?: Abortable): Promise<CoreActions["rbs.core.request.CONFIRM_OTP"]["output"]>;
  removeOtp(options?: Abortable): Promise<void>;
  /** Deletes the account, and signs out. */
  delete(options?: Abortable): Promise<void>;
}

export function createMyAccount(transport: Transport): MyAccount {
  const { session } = transport;
  return {
    get: (options) => transport.find("MY_ACCOUNT", {}, options),
    async update(changes, options) {
      const account = await transport.send<Account>("UPDATE_MY_ACCOUNT", changes, options);
      // The change is made either way. Failing this, `auth.user` shows it after the next refresh.
      await session.refresh(undefined, options?.signal).catch(() => {});
      return account;
    },
    beginOtp: (options) => transport.send("BEGIN_OTP", {}, options),
    confirmOtp: (otp, options) => transport.send("CONFIRM_OTP", { otp }, options),
    async removeOtp(options) {
      await transport.send("REMOVE_OTP", {}, options);
    },
    async delete(options) {
      const userId = session.user?.userId;
      await transport.send("DELETE_MY_ACCOUNT", {}, options);
      if (session.user?.userId === userId) session.set(undefined);
    },
  };
}
