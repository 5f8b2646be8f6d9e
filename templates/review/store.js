// Persistence. Each change is written to localStorage immediately, and removed when the server has saved it.
// A packet has no server, so its entries stay in localStorage.

const SAVE_DEBOUNCE_MS = 250;
const RETRY_DELAY_MS = 2000;

const $ = (selector) => document.querySelector(selector);
const packet = JSON.parse($("#packet").textContent); // null if a server serves the page
const storagePrefix = `wmtpub-review:${packet?.packet ?? location.pathname}:`;
const pendingEntries = new Map(); // by item id
const closedItemIds = new Set(); // rejected with status 410; their entries are kept in case the items reopen

let isStorageAvailable = true;
let lastFlush = Promise.resolve();
let flushTimer;

function accessStorage(callback) {
  try {
    callback(localStorage);
  } catch {
    isStorageAvailable = false;
  }
}

accessStorage((storage) => {
  for (const key of Object.keys(storage).filter((key) => key.startsWith(storagePrefix))) {
    pendingEntries.set(key.slice(storagePrefix.length), JSON.parse(storage.getItem(key)));
  }
});

function setPendingEntry(itemId, entry) {
  pendingEntries.set(itemId, entry);
  accessStorage((storage) => storage.setItem(storagePrefix + itemId, JSON.stringify(entry)));
}

function deletePendingEntry(itemId) {
  pendingEntries.delete(itemId);
  accessStorage((storage) => storage.removeItem(storagePrefix + itemId));
}

function setSaveStatus(text, { isWarning = false } = {}) {
  $("#save-status").textContent = text;
  $("#save-status").classList.toggle("warning", isWarning);
}

async function fetchJson(path) {
  const response = await fetch(`${location.pathname}/${path}`);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

// Return the queue document, with the pending entries applied to its items.
async function loadQueue() {
  const queue = packet ?? (await fetchJson("queue"));
  for (const item of queue.items.filter((item) => pendingEntries.has(item.id))) {
    const pendingEntry = pendingEntries.get(item.id);
    const baseEntry = pendingEntry.answer ? {} : item.entry;
    item.entry = { ...baseEntry, ...pendingEntry };
    closedItemIds.delete(item.id);
  }
  return queue;
}

const loadItemDocument = async (item) => item.shown ?? fetchJson(`items/${item.id}`);

// Send `entry` for `itemId`. Return null if the server saves it, or the server's reason for rejecting it.
async function putEntry(itemId, entry) {
  const response = await fetch(`${location.pathname}/items/${itemId}`, { method: "PUT", body: JSON.stringify(entry) });
  if (response.ok) {
    if (pendingEntries.get(itemId) === entry) deletePendingEntry(itemId);
    return null;
  }
  const reason = await response.text();
  if (response.status === 410) closedItemIds.add(itemId);
  else if (response.status === 422 && entry.answer) setPendingEntry(itemId, { draft: entry.answer, seconds: entry.seconds });
  else throw new Error(reason);
  return reason;
}

const listSendableEntries = () => (packet ? [] : [...pendingEntries].filter(([itemId]) => !closedItemIds.has(itemId)));

function reportFlushResult(rejections) {
  if (rejections.size) setSaveStatus([...rejections.values()][0], { isWarning: true });
  else if (!packet) setSaveStatus(listSendableEntries().length ? "Saving" : "Saved");
  else if (isStorageAvailable) setSaveStatus("Kept in this browser");
  else setSaveStatus("Download your answers before you close this page", { isWarning: true });
}

// Send the pending entries, and resolve to the server's rejection reasons by item id.
// Requests are serialized, so that an older entry cannot overwrite a newer one.
function flushEntries() {
  clearTimeout(flushTimer);
  lastFlush = lastFlush.then(async () => {
    const rejections = new Map();
    try {
      for (const [itemId, entry] of listSendableEntries()) {
        const reason = await putEntry(itemId, entry);
        if (reason) rejections.set(itemId, reason);
      }
    } catch {
      const status = isStorageAvailable ? "No server. Kept in this browser until it is back" : "Not saved. Keep this page open";
      setSaveStatus(status, { isWarning: true });
      flushTimer = setTimeout(flushEntries, RETRY_DELAY_MS);
      return rejections;
    }
    reportFlushResult(rejections);
    return rejections;
  });
  return lastFlush;
}

// Save `changes` and the elapsed time of `item`. Unchanged fields are not sent, so that a stale tab cannot
// restore an older answer or draft.
function saveEntry(item, changes = {}) {
  const baseEntry = changes.answer ? {} : pendingEntries.get(item.id);
  setPendingEntry(item.id, structuredClone({ ...baseEntry, ...changes, seconds: item.entry.seconds }));
  if (!packet && !$("#save-status").classList.contains("warning")) setSaveStatus("Saving");
  clearTimeout(flushTimer);
  flushTimer = setTimeout(flushEntries, SAVE_DEBOUNCE_MS);
}

function downloadAnswers(items) {
  const entries = Object.fromEntries(items.map((item) => [item.id, item.entry]));
  const blob = new Blob([JSON.stringify({ packet: packet.packet, items: entries }, null, 1)], { type: "application/json" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: "review-answers.json" }).click();
}

addEventListener("beforeunload", (event) => {
  if (pendingEntries.size && !isStorageAvailable) event.preventDefault();
});
