/** The client's methods that watch and listen. */
import type { AnyData, AnyValue } from "../schema.js";
import type { Live, WatchOptions } from "./api.js";
import type { Engine } from "./engine.js";
import { watchCollection, watchDocument } from "./watch.js";

export function createLive(engine: Engine) {
  function onFrame(type: string, listener: (frame: AnyData) => void): () => void {
    const release = engine.socket.retain();
    const remove = engine.frames.add((frame) => frame.type === type && listener(frame));
    return () => {
      remove();
      release();
    };
  }

  return {
    watch: (path: string, options?: WatchOptions) => watchCollection(engine, path, options),
    watchDocument: (path: string, options?: WatchOptions) => watchDocument(engine, path, options),
    status: engine.status,
    onWriteError: (listener: Parameters<Live["onWriteError"]>[0]) => engine.writeErrors.add(listener),
    onMessage: (listener: (message: AnyValue) => void) => onFrame("message", (frame) => listener(frame.message)),
    onEvent(action: string, listener: (payload: AnyValue, action: string) => void) {
      const pattern = new RegExp(`^${action.replace(/[^\w*]/g, "\\$&").replaceAll("*", ".*")}$`);
      return onFrame("event", (frame) => pattern.test(frame.action) && listener(frame.payload, frame.action));
    },
  };
}
