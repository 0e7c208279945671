import { sleep } from "../abort.js";
import { isTemporary } from "../errors.js";
import { Listeners } from "../listeners.js";

/** Whether the server can be reached, by what happened last. The browser's own word is only a hint. */
export class Connectivity {
  online = globalThis.navigator?.onLine ?? true;
  readonly changes = new Listeners<[]>();

  constructor(closed: AbortSignal) {
    for (const event of ["online", "offline"]) {
      globalThis.addEventListener?.(event, () => this.set(event === "online"), { signal: closed });
    }
  }

  set(online: boolean): void {
    if (online === this.online) return;
    this.online = online;
    this.changes.emit();
  }

  /** Passes on the outcome of a call, and learns from it. */
  async observe<T>(call: Promise<T>): Promise<T> {
    try {
      const response = await call;
      this.set(true);
      return response;
    } catch (error) {
      if (isUnreachable(error)) this.set(false);
      else if ((error as { status: number }).status) this.set(true);
      throw error;
    }
  }

  /** Waits before another try. It ends early when the server is back, or the signal aborts. */
  pause(milliseconds: number, signal: AbortSignal): Promise<void> {
    return sleep(milliseconds, signal, (wake) => this.changes.add(() => this.online && wake()));
  }
}

/** Whether nothing answered, or only a proxy did. */
export function isUnreachable(error: unknown): boolean {
  return isTemporary(error) && (error.code === "NETWORK" || error.code === "HTTP_ERROR");
}
