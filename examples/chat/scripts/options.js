/** How esbuild makes the app, which will call the server at `serverUrl`. */
export const buildOptions = (serverUrl) => ({
  entryPoints: [
    { in: "src/main.tsx", out: "app" },
    { in: "src/styles/index.css", out: "app" },
    { in: "service-worker/index.ts", out: "service-worker" },
    { in: "public/index.html", out: "index" },
    { in: "public/icon.svg", out: "icon" },
    { in: "public/app.webmanifest", out: "app" },
  ],
  loader: { ".html": "copy", ".svg": "copy", ".webmanifest": "copy" },
  define: { SERVER_URL: JSON.stringify(serverUrl) },
  outdir: "dist",
  bundle: true,
  sourcemap: true,
});
