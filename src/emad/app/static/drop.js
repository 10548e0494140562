// A drop zone: it copies dropped or chosen files to emad in pieces, and shows how far that has got.

import { ask, say } from "./server.js";

const PIECE_BYTES = 8 * 1024 ** 2;
const AT_ONCE = 4;

export class DropZone {
  /** `onReply` gets emad's answer to each complete drop. */
  constructor(element, onReply) {
    this.element = element;
    this.onReply = onReply;
    this.message = element.querySelector(".message");
    this.files = []; // the last that were sent, each as {name, file}
    this.sending = Promise.resolve(true); // false if the last drop failed

    element.addEventListener("dragover", () => element.classList.add("over"));
    element.addEventListener("dragleave", () => element.classList.remove("over"));
    element.addEventListener("drop", (event) => {
      element.classList.remove("over");
      this.send(droppedFiles(event.dataTransfer));
    });
    for (const input of element.querySelectorAll("input")) {
      input.addEventListener("change", () => {
        this.send([...input.files].map((file) => ({ name: file.webkitRelativePath || file.name, file })));
        input.value = "";
      });
    }
    element.querySelector(".copying button").addEventListener("click", () => this.cancel.abort());
  }

  get isCopying() {
    return !this.element.querySelector(".copying").hidden;
  }

  /** `files` may be a promise. `details` go to emad with them. */
  send(files, details = {}) {
    if (this.isCopying) return say(this.message, "Wait until these files are copied, or cancel.");
    this.sending = this.#send(files, details);
  }

  async #send(files, details) {
    this.cancel = new AbortController();
    this.#show(0, "");
    say(this.message, "");
    let upload;
    try {
      // Hidden files, such as .DS_Store, are the system's.
      const sent = (await files).filter(({ name }) => !name.split("/").some((part) => part.startsWith(".")));
      const size = sent.reduce((sum, { file }) => sum + file.size, 0);
      upload = await ask("POST", document.body.dataset.uploads, { kind: this.element.dataset.kind, files: sent.length, size });
      await this.#copy(sent, size, upload.url);
      const reply = await ask("POST", this.element.dataset.url, { upload: upload.upload, ...details });
      this.files = sent;
      say(this.message, "");
      await this.onReply(reply);
      return true;
    } catch (error) {
      const wasCancelled = this.cancel.signal.aborted;
      say(this.message, wasCancelled ? "" : error.message);
      this.cancel.abort();
      if (upload) await ask("DELETE", upload.url).catch(() => {});
      return wasCancelled;
    } finally {
      this.#show(null);
    }
  }

  async #copy(files, size, url) {
    const waiting = files.values();
    let copied = 0;
    const copyFiles = async () => {
      for (const { name, file } of waiting) {
        for (let offset = 0; offset === 0 || offset < file.size; offset += PIECE_BYTES) {
          const piece = await pieceOf(file, offset);
          await ask("PUT", `${url}?${new URLSearchParams({ name, offset })}`, piece, this.cancel.signal);
          copied += piece.byteLength;
          this.#show(copied / (size || 1), `${Math.floor(copied / 1e6)} of ${Math.ceil(size / 1e6)} MB`);
        }
      }
    };
    await Promise.all(Array.from({ length: AT_ONCE }, copyFiles));
  }

  #show(fraction, words) {
    const copying = this.element.querySelector(".copying");
    copying.hidden = fraction === null;
    this.element.querySelector(".invitation").hidden = fraction !== null;
    copying.querySelector("progress").value = fraction ?? 0;
    copying.querySelector(".note").textContent = words ?? "";
  }
}

async function pieceOf(file, offset) {
  try {
    return await file.slice(offset, offset + PIECE_BYTES).arrayBuffer();
  } catch {
    throw new Error(`${file.name} cannot be read. If it has been moved or changed, drop it again.`);
  }
}

/** With all that lies in dropped folders. The items can only be read during the event. */
async function droppedFiles(transfer) {
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const found = items.map((item) => {
    const entry = item.webkitGetAsEntry();
    const file = item.getAsFile();
    return entry?.isDirectory ? filesIn(entry) : [{ name: file.name, file }];
  });
  return (await Promise.all(found)).flat();
}

async function filesIn(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [{ name: entry.fullPath.slice(1), file }];
  }
  const reader = entry.createReader();
  const entries = [];
  // Each call gives only some of a folder's entries.
  for (let more; (more = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    entries.push(...more);
  }
  return (await Promise.all(entries.map(filesIn))).flat();
}
