// A document's file. Its bytes reach the page only as an image, a player's source or text, so none of them can run.

import { fill, h } from "/console/lib/dom.js";
import { count } from "/console/lib/format.js";
import { openDialog } from "/console/ui/dialog.js";
import { actionButton, button, field } from "/console/ui/forms.js";
import { code, errorSlot, muted, properties, toast } from "/console/ui/parts.js";

const MAX_IMAGE_BYTES = 20 << 20;
const MAX_TEXT_BYTES = 16 << 10;
// Long enough to watch a film, as a player asks again whenever it seeks.
const PREVIEW_SECONDS = 3 * 3600;

/** Call `show` with each version of the document, or null. `onUploaded` is awaited after an upload. */
export function filePanel({ api, project }, path, onUploaded) {
  const element = h("section", { class: "padded stack file", "aria-label": "File", hidden: true });
  const errors = errorSlot();
  let stored = null;
  let shownFile;

  function show(version) {
    stored = version;
    const file = version?.file;
    // The preview stays while only the data changes.
    const identity = JSON.stringify(file ?? null);
    if (identity === shownFile) return;
    shownFile = identity;
    element.hidden = !file && !project.files.length;
    errors.show(null);
    const preview = h("div", { class: "preview" });
    const uploader = button(file ? "Replace file" : "Upload a file", askToUpload, "small");
    const downloader = file && actionButton("Download", () => download(file), errors, "small");
    fill(element, file && [factsOf(file), preview], errors.element, h("div", { class: "row" }, downloader, uploader));
    if (file) previewOf(file).then((content) => fill(preview, content), errors.show);
  }

  async function signedUrl(ttlInSeconds) {
    return (await api.core("FILE_URL", { path, ttlInSeconds })).url;
  }

  async function download({ name }) {
    h("a", { href: await signedUrl(60), download: name }).click();
  }

  async function previewOf({ name, size, contentType }) {
    const onerror = ({ target }) => target.replaceWith(muted("This browser cannot show the file."));
    const player = contentType.match(/^(audio|video)\//)?.[1];
    if (size && player) {
      return h(player, { src: await signedUrl(PREVIEW_SECONDS), controls: true, preload: "metadata", onerror });
    }
    if (size && size <= MAX_IMAGE_BYTES && /^image\/(png|jpeg|gif|webp|avif)$/.test(contentType)) {
      return h("img", { src: await signedUrl(60), alt: name, onerror });
    }
    if (size && /^text\/|^application\/json$/.test(contentType)) {
      const response = await fetch(await signedUrl(60), { headers: { range: `bytes=0-${MAX_TEXT_BYTES - 1}` } });
      if (!response.ok) return muted("The file could not be read.");
      return h("pre", { tabindex: 0 }, await response.text(), size > MAX_TEXT_BYTES && "…");
    }
    return muted("This file has no preview.");
  }

  function askToUpload() {
    // A version that was not shown is never replaced.
    const condition = stored ? { updateToken: stored.updateToken } : { ifNotExist: true };
    const picker = h("input", { type: "file", required: true });
    const bar = h("progress", { "aria-label": "Uploaded", hidden: true });
    const cancelled = new AbortController();
    openDialog({
      title: stored?.file ? "Replace the file" : "Upload a file",
      content: [field("File to upload", picker, "The document keeps its data."), bar],
      verb: "Upload",
      async action() {
        const [file] = picker.files;
        const onProgress = (share) => Object.assign(bar, { hidden: false, value: share });
        try {
          await api.upload(path, file, { name: file.name, ...condition }, onProgress, cancelled.signal);
        } finally {
          bar.hidden = true;
        }
        toast("Uploaded.");
        await onUploaded();
      },
    });
    picker.closest("dialog").addEventListener("close", () => cancelled.abort());
  }

  return { element, show };
}

function factsOf({ name, size, contentType, sha256 }) {
  return properties({ File: name, Type: contentType, Size: `${count(size)} bytes`, "SHA-256": code(sha256) });
}
