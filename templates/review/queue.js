// Queue navigation, the timer, keyboard shortcuts and startup.

const INSTRUCTIONS_BY_TITLE = {
  Label: "Your label becomes the reference by which judges are licensed.",
  Settle: "The two labellers disagree. Your label takes the place of both.",
  Licence: "Your answers decide whether you may adjudicate. Submitting the last of these closes them all.",
  Check: "Score it by yourself. A high, critical or integrity finding sends it to adjudication.",
  Adjudicate: "Your ruling is binding. A finding stands only if you confirm it, so reproduce it first.",
  Accept: "Read it as you would a pull request to your own repository.",
};
const IDLE_TIMEOUT_MS = 180_000; // the timer pauses after this long without a key, pointer or scroll event
const POLL_INTERVAL_MS = 15_000;
const TIMER_SAVE_INTERVAL_SECONDS = 10;

let queue = { items: [] };
let currentItem = null;
let latestOpenRequestId = 0;
let lastActivityTime = Date.now();

const isDone = (item) => Boolean(item.entry.answer) && !item.entry.draft;

function getItemState(item) {
  if (isDone(item)) return "done";
  return item.entry.draft ? "draft" : "open";
}

function formatItemName(item) {
  const itemsWithTitle = queue.items.filter(({ title }) => title === item.title);
  return `${item.title} ${itemsWithTitle.indexOf(item) + 1}`;
}

function renderQueue() {
  const buttons = queue.items.map((item) => {
    const state = getItemState(item);
    return createElement("button", { type: "button", className: state, ariaCurrent: item === currentItem, onclick: () => openItem(item) },
      formatItemName(item), createElement("span", {}, state === "open" ? "" : state));
  });
  $("#queue").replaceChildren(...buttons);
  $("#toggle-queue").textContent = `${queue.items.filter(isDone).length} of ${queue.items.length} done`;
  $("#reviewer").textContent = queue.reviewer;
  if (currentItem) $("#submit").textContent = currentItem.entry.answer ? "Submit again" : "Submit";
}

function renderTimer() {
  const seconds = Math.floor(currentItem.entry.seconds);
  $("#clock").textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

function showNotice(text) {
  currentItem = null;
  $("#work").hidden = true;
  $("#notice").textContent = text;
  history.replaceState(null, "", "#");
  renderQueue();
}

function showLoadError(error) {
  const isNetworkError = error instanceof TypeError; // as `fetch` reports it
  showNotice(isNetworkError ? "The server does not answer. Your work is kept." : error.message);
}

function setQueueExpanded(isExpanded) {
  $("#toggle-queue").ariaExpanded = isExpanded;
  $("#queue").classList.toggle("expanded", isExpanded);
}

const focusEvidence = () => $("#evidence").focus({ preventScroll: true });

async function openItem(item) {
  if (!item) return;
  if (currentItem && !isDone(currentItem)) saveEntry(currentItem);
  const requestId = ++latestOpenRequestId;
  let itemDocument;
  try {
    itemDocument = await loadItemDocument(item);
  } catch (error) {
    showLoadError(error);
    return;
  }
  if (requestId !== latestOpenRequestId) return; // a later call has superseded this one
  currentItem = queue.items.find(({ id }) => id === item.id) ?? item;
  history.replaceState(null, "", `#${item.id}`);
  $("#notice").textContent = "";
  $("#work").hidden = false;
  $("#title").textContent = formatItemName(currentItem);
  $("#purpose").textContent = INSTRUCTIONS_BY_TITLE[item.title];
  renderEvidence(itemDocument, queue.rubric);
  renderForm(itemDocument, queue.rubric, currentItem.entry.draft ?? currentItem.entry.answer);
  setQueueExpanded(false);
  renderQueue();
  renderTimer();
  $("#queue [aria-current=true]")?.scrollIntoView({ block: "nearest" });
  focusEvidence();
  for (const scrollContainer of [window, $("#evidence"), $("#fields")]) scrollContainer.scrollTo(0, 0);
}

// Open the first unfinished item after `previousItemId`, wrapping around at the end of the queue.
async function openNextItem(previousItemId) {
  const startIndex = queue.items.findIndex((item) => item.id === previousItemId) + 1;
  const nextItem = [...queue.items.slice(startIndex), ...queue.items.slice(0, startIndex)].find((item) => !isDone(item));
  if (nextItem) await openItem(nextItem);
  else if (packet) showNotice("Every item is answered. Download your answers, and send the file back.");
  else showNotice("Nothing awaits you now. New work will appear here.");
}

const openAdjacentItem = (offset) => openItem(queue.items[currentItem ? queue.items.indexOf(currentItem) + offset : 0]);

function saveDraft() {
  const previousState = getItemState(currentItem);
  currentItem.entry.draft = answer;
  saveEntry(currentItem, { draft: answer });
  if (previousState !== "draft") renderQueue();
}

// Reload the queue, and return whether that succeeded. The current item keeps its local entry.
async function refreshQueue() {
  try {
    queue = await loadQueue();
  } catch (error) {
    if (!currentItem) showLoadError(error);
    return false;
  }
  queue.items = queue.items.map((item) => (item.id === currentItem?.id ? currentItem : item));
  renderQueue();
  return true;
}

async function submitAnswer() {
  const item = currentItem;
  const validationError = findValidationError();
  if (validationError) {
    $("#form-error").textContent = validationError.message;
    validationError.field.focus();
    return;
  }
  item.entry = { answer: structuredClone(answer), seconds: item.entry.seconds };
  saveEntry(item, { answer });
  currentItem = null; // disables the item shortcuts until the next item is open
  $("#work").inert = true;
  const rejectionReason = (await flushEntries()).get(item.id);
  if (rejectionReason) {
    item.entry = { draft: answer, seconds: item.entry.seconds };
    currentItem = item;
    $("#form-error").textContent = rejectionReason;
  } else if (await refreshQueue()) {
    await openNextItem(item.id);
  }
  $("#work").inert = false;
  focusEvidence();
}

// Focus and select `input`, or focus the evidence if there is no such input.
function focusInput(input) {
  (input ?? $("#evidence")).focus();
  input?.select();
}

const focusDimension = (index) => focusInput(getPointsInput(formConfig.rubric.dimensions[index].name));

const GLOBAL_SHORTCUTS = {
  n: () => openAdjacentItem(1),
  p: () => openAdjacentItem(-1),
  "?": () => $("#keys").showModal(),
};
const ITEM_SHORTCUTS = {
  j: () => moveCursor(cursorLine + 1),
  k: () => moveCursor(cursorLine - 1),
  J: () => moveCursorToMatch(1, isChangeStart),
  K: () => moveCursorToMatch(-1, isChangeStart),
  "]": () => moveCursorToMatch(1, isFileHeading),
  "[": () => moveCursorToMatch(-1, isFileHeading),
  f: () => addFinding({ line: cursorLine || 1 }),
  y: () => setAcceptable(true),
  x: () => setAcceptable(false),
  s: () => $("#summary").focus(),
  1: () => focusDimension(0),
  2: () => focusDimension(1),
  3: () => focusDimension(2),
  4: () => focusDimension(3),
  5: () => focusDimension(4),
};

// Return the action for the keyboard `event`, or null to leave the event to the browser.
function findKeyAction(event) {
  if ($("#keys").open || $("#work").inert) return null;
  // AltGr, which some layouts need for "[", is reported as Ctrl and Alt together.
  const hasCommandModifier = (event.ctrlKey && !event.altKey) || event.metaKey;
  if (hasCommandModifier) return event.key === "Enter" && currentItem ? submitAnswer : null;
  const isTyping = event.target.matches("textarea, select, input[type=number]");
  if (!isTyping) return GLOBAL_SHORTCUTS[event.key] ?? (currentItem ? ITEM_SHORTCUTS[event.key] : null);
  if (event.key === "Escape") return focusEvidence;
  if (event.key !== "Enter" || event.target.type !== "number") return null;
  const pointsInputs = [...document.querySelectorAll("#dimensions input")];
  const inputIndex = pointsInputs.indexOf(event.target);
  return () => focusInput(inputIndex >= 0 ? pointsInputs[inputIndex + 1] : null);
}

function advanceTimer() {
  const isIdle = document.hidden || Date.now() - lastActivityTime > IDLE_TIMEOUT_MS;
  if (!currentItem || isDone(currentItem) || isIdle) return;
  currentItem.entry.seconds += 1;
  renderTimer();
  if (Math.floor(currentItem.entry.seconds) % TIMER_SAVE_INTERVAL_SECONDS === 0) saveEntry(currentItem);
}

async function pollServer() {
  if (document.hidden || $("#work").inert) return;
  await flushEntries();
  if ((await refreshQueue()) && !currentItem) await openNextItem();
}

addEventListener("keydown", (event) => {
  const action = findKeyAction(event);
  if (action) {
    event.preventDefault();
    action();
  }
});
for (const eventType of ["keydown", "pointermove", "pointerdown", "scroll"]) {
  addEventListener(eventType, () => { lastActivityTime = Date.now(); }, { capture: true, passive: true });
}
addEventListener("pagehide", () => {
  if (currentItem && !isDone(currentItem)) saveEntry(currentItem);
});
$("#form").onsubmit = (event) => {
  event.preventDefault();
  if (currentItem) submitAnswer();
};
$("#toggle-queue").onclick = () => setQueueExpanded(!$("#queue").classList.contains("expanded"));
$("#jump").onclick = () => {
  if ($("#fields").getBoundingClientRect().top > innerHeight / 2) $("#fields").scrollIntoView();
  else moveCursor(cursorLine || 1, "center");
};
$("#show-keys").onclick = GLOBAL_SHORTCUTS["?"];
$("#hide-keys").onclick = () => $("#keys").close();
$("#download").hidden = !packet;
$("#download").onclick = () => downloadAnswers(queue.items);
setInterval(advanceTimer, 1000);

await flushEntries();
if (await refreshQueue()) {
  const resumedItem = queue.items.find((item) => `#${item.id}` === location.hash);
  await (resumedItem ? openItem(resumedItem) : openNextItem());
}
if (!packet) setInterval(pollServer, POLL_INTERVAL_MS);
