/** Transfers that report how far they are, which `fetch` does not. */
import { notify } from "./listeners.js";

export interface Progress {
  /** In bytes. It starts again from 0 if the transfer does. */
  loaded: number;
  total: number;
}

export type OnProgress = (progress: Progress) => void;

export function blobIn(response: Response, onProgress?: OnProgress): Promise<Blob> {
  const total = Number(response.headers.get("content-length"));
  let loaded = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(block, output) {
      loaded += block.length;
      // A proxy that compresses the file hides its length.
      if (onProgress) notify(onProgress, { loaded, total: Math.max(loaded, total) });
      output.enqueue(block);
    },
  });
  return new Response(response.body?.pipeThrough(counter), response).blob();
}

/** A `fetch` for one upload in a page, where only XMLHttpRequest tells what has been sent. */
export function fetchByXhr(onProgress: OnProgress): typeof fetch {
  return (url, { method = "", headers, body, signal } = {}) =>
    new Promise((resolve, reject) => {
      const request = new XMLHttpRequest();
      request.open(method, url as string);
      for (const [name, value] of new Headers(headers)) request.setRequestHeader(name, value);
      request.upload.onprogress = ({ loaded, total }) => onProgress({ loaded, total });
      request.onloadend = (event) => {
        if (!request.status) return reject(event);
        // Asking by name for a header that is absent makes Chromium log an error.
        const lines = request.getAllResponseHeaders().matchAll(/(.+?): (.*)/g);
        const headers = [...lines].map(([, name, value]) => [name, value] as [string, string]);
        resolve(new Response(request.responseText || null, { status: request.status, headers }));
      };
      signal?.addEventListener("abort", () => request.abort());
      request.send(body as Blob);
    });
}
