// Keeps a page up to date until `signal` says that the reader has left it.

/** Runs `task` now, and again after each pause, but not while the tab is hidden. onState gets each error, or null. */
export async function poll(signal, milliseconds, task, onState) {
  while (!signal.aborted) {
    try {
      await task();
      onState(null);
    } catch (error) {
      onState(error);
      if (error.status === 400) return; // Asking again would give the same.
    }
    await pause(milliseconds);
  }
}

/** Waits that long, and then until the tab is visible. */
export async function pause(milliseconds) {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  if (document.hidden) {
    await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
}

/** Runs `load` now, and whenever something at or beneath `path` changes. */
export function follow({ api, signal }, path, load, onState) {
  let after;
  const check = async () => {
    // The position is taken before the load and kept only after it, so no change falls between the two.
    const { position, changed } = await api.admin("CHANGES", { path, after });
    if (changed || after === undefined) await load();
    after = position;
  };
  poll(signal, 1000, check, onState);
}

/** A function that reads and then shows, unless a later call has begun: a slow answer never replaces a newer one. */
export function latestOnly(read, show) {
  let latest = 0;
  return async () => {
    const turn = ++latest;
    const value = await read();
    if (turn === latest) show(value);
  };
}
