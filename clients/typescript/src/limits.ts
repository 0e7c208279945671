/** Times and sizes of the main entry point. esbuild inlines them only from a module that imports nothing. */

// A caller would rather hear of a longer wait than sit through it.
export const LONGEST_RETRY_AFTER_SECONDS = 10;
// The share of an access token's life after which it is replaced.
export const REFRESH_AFTER = 0.9;
export const LONGEST_LOCK_WAIT_MILLISECONDS = 10_000;

// While another tab is sending, this one looks again so often.
export const OTHER_TAB_POLL_MILLISECONDS = 500;
// Beyond the 24 hours for which the server keeps a key, a repeat of a write could take effect a second time.
export const LONGEST_PATIENCE_MILLISECONDS = 12 * 3_600_000;
export const MOST_WRITES_IN_A_GROUP = 100;

// The server closes a socket that sends a frame over 64 KiB, which would end the other watches too.
export const LARGEST_QUERY_BYTES = 65_000;
// The most that a `watch` frame may ask for. An `extend` frame goes beyond it.
export const LARGEST_SNAPSHOT = 1000;
// With more waiting writes than this, listeners hear of changes after a pause, so that several share the work.
export const MANY_WRITES = 100;
export const COSTLY_PAUSE_MILLISECONDS = 50;

// A browser hides pings, so the client asks for a sign of life after one silent beat, and gives up after three.
export const BEAT_MILLISECONDS = 8000;
export const SILENT_BEATS = 3;
// The server takes 100 frames a second.
export const SYNC_GAP_MILLISECONDS = 30;
// A view that closes one watch often opens another.
export const SOCKET_LINGER_MILLISECONDS = 500;
export const STABLE_SOCKET_MILLISECONDS = 5000;
export const REFUSED_SOCKET_PAUSE_MILLISECONDS = 30_000;
