// Checks a bundle's files against its manifests, and the manifests against the identity on the page.
"use strict";

const TAG_MANIFEST = "tagmanifest-sha256.txt";
const DROPPING = /(^|\/)(\.DS_Store|Thumbs\.db)$/;
const section = document.getElementById("hashes");
const controls = section.querySelector("form");

async function sha256(blob) {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", await blob.arrayBuffer()));
  return [...digest].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

const belowTop = (path) => path.slice(path.indexOf("/") + 1);

// Reads the central directory, as unzip does. wmtpub's zips are stored, not compressed.
async function unzip(blob) {
  const view = async (start, end) => new DataView(await blob.slice(start, end).arrayBuffer());
  const end = await view(-22);
  const notOurs = new Error("This is not the zip that this site offers. Unzip it, and choose the folder.");
  if (end.byteLength < 22 || end.getUint32(0, true) !== 0x06054b50) throw notOurs;
  const list = await view(end.getUint32(16, true));
  const files = [];
  for (let at = 0; list.getUint32(at, true) === 0x02014b50; ) {
    const short = (offset) => list.getUint16(at + offset, true);
    if (short(10) !== 0) throw notOurs;
    const name = new TextDecoder().decode(new Uint8Array(list.buffer, at + 46, short(28)));
    const header = list.getUint32(at + 42, true);
    const lengths = await view(header + 26, header + 30);
    const start = header + 30 + lengths.getUint16(0, true) + lengths.getUint16(2, true);
    if (!name.endsWith("/")) files.push([belowTop(name), blob.slice(start, start + list.getUint32(at + 20, true))]);
    at += 46 + short(28) + short(30) + short(32);
  }
  return files;
}

async function faults(entries) {
  const files = new Map(entries);
  if (files.size < entries.length) return ["a file is there twice"];
  if (!files.has(TAG_MANIFEST)) return [`missing: ${TAG_MANIFEST}`];
  const identity = await sha256(files.get(TAG_MANIFEST));
  if (identity !== section.dataset.identity) return [`this is another bundle, whose identity is ${identity}`];
  const found = [];
  const unlisted = new Set(files.keys());
  unlisted.delete(TAG_MANIFEST);
  for (const manifest of [TAG_MANIFEST, "manifest-sha256.txt"]) {
    for (const [, digest, name] of (await files.get(manifest).text()).matchAll(/^(\w{64}) +(.+)$/gm)) {
      if (!unlisted.delete(name)) found.push(`missing: ${name}`);
      else if ((await sha256(files.get(name))) !== digest) found.push(`changed: ${name}`);
    }
    if (found.length && manifest === TAG_MANIFEST) return found; // the other manifest cannot be trusted
  }
  return [...found, ...[...unlisted].map((name) => `not listed: ${name}`)];
}

async function check(read) {
  const status = controls.querySelector("[role=status]");
  const line = (tag, textContent, className = "") => Object.assign(document.createElement(tag), { textContent, className });
  status.replaceChildren(line("p", "Checking\u2026"));
  try {
    const files = (await read()).filter(([name]) => !DROPPING.test(name));
    const found = await faults(files);
    if (!found.length) return status.replaceChildren(line("p", `All ${files.length} files match the identity on this page.`, "pass"));
    const list = line("ul", "");
    list.append(...found.slice(0, 20).map((fault) => line("li", fault)));
    status.replaceChildren(line("p", "The files do not match.", "fail"), list);
  } catch (error) {
    status.replaceChildren(line("p", `The files could not be checked. ${error.message}`, "fail"));
  }
}

async function download() {
  const response = await fetch(section.dataset.archive, { cache: "no-store" });
  if (!response.ok) throw new Error(`The server answered ${response.status}.`);
  return unzip(await response.blob());
}

if (crypto.subtle) {
  controls.hidden = false;
  document.getElementById("hashes-unavailable").hidden = true;
  const button = controls.querySelector("button");
  button.hidden = location.protocol === "file:"; // a page opened from disk may not fetch
  button.addEventListener("click", () => check(download));
  controls.zip.addEventListener("change", () => check(() => unzip(controls.zip.files[0])));
  controls.folder.addEventListener("change", () =>
    check(async () => [...controls.folder.files].map((file) => [belowTop(file.webkitRelativePath), file])),
  );
}
