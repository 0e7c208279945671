/** The progress of uploads under Node, which has no XMLHttpRequest. */
import type { HttpRequest } from "./http.js";
import { notify } from "./listeners.js";
import type { OnProgress } from "./progress.js";

const BLOCK_BYTES = 256 << 10;

/** A `fetch` that tells a request's `onProgress` how much of its body has been sent. */
export function withUploadProgress(send: typeof fetch | undefined): typeof fetch {
  return (url, request) => {
    const { onProgress, ...init } = request as HttpRequest;
    return (send ?? fetch)(url, onProgress ? { ...init, body: reportingBlob(init.body as Blob, onProgress) } : init);
  };
}

/** The same bytes, for Node's `fetch`, which takes them from `stream()` as it sends them. */
function reportingBlob(blob: Blob, onProgress: OnProgress): Blob {
  const total = blob.size;
  const stream = () => {
    let loaded = 0;
    return new ReadableStream({
      async pull(output) {
        notify(onProgress, { loaded, total });
        if (loaded === total) return output.close();
        const block = new Uint8Array(await blob.slice(loaded, loaded + BLOCK_BYTES).arrayBuffer());
        loaded += block.length;
        output.enqueue(block);
      },
    });
  };
  return Object.assign(blob.slice(), { stream });
}
