// Lets the page load with no network. The data is not kept here: the client has that in IndexedDB.
declare const self: ServiceWorkerGlobalScope;

const CACHE = "huddle";
const FILES = ["./", "app.js", "app.css", "icon.svg", "app.webmanifest"].map(
  (name) => new URL(name, self.location.href).href,
);
const PATIENCE_MILLISECONDS = 3000;

self.addEventListener("install", (event) => {
  event.waitUntil(caches.open(CACHE).then((cache) => cache.addAll(FILES)));
  self.skipWaiting();
});

self.addEventListener("fetch", (event) => {
  const { origin, pathname } = new URL(event.request.url);
  if (FILES.includes(origin + pathname)) event.respondWith(newestCopy(origin + pathname));
});

/** The network comes first, so that a new version of the app shows at the next load. */
async function newestCopy(url: string): Promise<Response> {
  const cache = await caches.open(CACHE);
  const refreshed = cache.add(new Request(url, { cache: "no-cache" })).catch(() => {});
  await Promise.race([refreshed, new Promise((resolve) => setTimeout(resolve, PATIENCE_MILLISECONDS))]);
  return (await cache.match(url)) ?? fetch(url);
}

export {};
