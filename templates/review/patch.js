// Rendering of an item's brief, test results, prior reviews, diff and source.
// Untrusted content is inserted only as text nodes.

function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child != null && child !== false));
  return element;
}

const createButton = (text, onclick, properties) => createElement("button", { type: "button", onclick, ...properties }, text);
const capitalize = (word) => word[0].toUpperCase() + word.slice(1);

const ROW_CLASSES = { "+": "added", "-": "removed", " ": "context" };
const LAZY_LAYOUT_LINE_COUNT = 5000; // in a longer diff, chunks outside the viewport are not laid out
const LINES_PER_CHUNK = 100;

let diffLines = []; // each is [kind, text, old line number, new line number]
let rowElements = []; // one for each of `diffLines`
let cursorLine = 0; // a 1-based index into `diffLines`, like a finding's `line`; 0 if there is no cursor

// Return the nodes of `text`, highlighting the part that differs from `pairedText` if most of it is common.
function highlightDifference(text, pairedText) {
  const minLength = Math.min(text.length, pairedText.length);
  let prefixLength = 0;
  let suffixLength = 0;
  while (prefixLength < minLength && text[prefixLength] === pairedText[prefixLength]) prefixLength++;
  while (suffixLength < minLength - prefixLength && text.at(-1 - suffixLength) === pairedText.at(-1 - suffixLength)) suffixLength++;
  if (2 * (prefixLength + suffixLength) <= Math.max(text.length, pairedText.length)) return [text];
  const suffixStart = text.length - suffixLength;
  return [text.slice(0, prefixLength), createElement("mark", {}, text.slice(prefixLength, suffixStart)), text.slice(suffixStart)];
}

// Map the index of each removed line to that of its replacement, and back, where the two runs have equal length.
function pairChangedLines() {
  const pairedIndexes = new Map();
  const kinds = diffLines.map(([kind]) => kind[0]).join("");
  for (const match of kinds.matchAll(/(-+)(\+*)/g)) {
    const [, removedRun, addedRun] = match;
    if (removedRun.length !== addedRun.length) continue;
    for (let removedIndex = match.index; removedIndex < match.index + removedRun.length; removedIndex++) {
      const addedIndex = removedIndex + removedRun.length;
      pairedIndexes.set(removedIndex, addedIndex).set(addedIndex, removedIndex);
    }
  }
  return pairedIndexes;
}

function createRow([kind, text, oldNumber, newNumber], pairedIndex) {
  if (!(kind in ROW_CLASSES)) return createElement(kind === "file" ? "h3" : "div", { className: `row ${kind}` }, text || "⋯");
  const content = pairedIndex === undefined ? [text] : highlightDifference(text, diffLines[pairedIndex][1]);
  const numberCells = [oldNumber, newNumber].map((number) => createElement("span", {}, number || ""));
  return createElement("div", { className: `row ${ROW_CLASSES[kind]}` },
    ...numberCells, createElement("span", {}, kind), createElement("code", {}, ...content));
}

function createFileLink(file) {
  return createElement("li", {},
    createButton(file.name, () => moveCursor(file.firstLine, "start"), { className: "link" }),
    createElement("span", { className: "plus" }, `+${file.addedCount}`),
    createElement("span", { className: "minus" }, `−${file.removedCount}`));
}

function renderDiff() {
  const pairedIndexes = pairChangedLines();
  const files = [];
  rowElements = diffLines.map((line, index) => Object.assign(createRow(line, pairedIndexes.get(index)), { line: index + 1 }));
  for (const [index, [kind, text]] of diffLines.entries()) {
    if (kind === "file" || !files.length) {
      files.push({ name: text, firstLine: index + 1, addedCount: 0, removedCount: 0, section: createElement("section") });
    }
    const file = files.at(-1);
    if (kind === "+") file.addedCount++;
    if (kind === "-") file.removedCount++;
    const offsetInFile = index + 1 - file.firstLine;
    if (offsetInFile % LINES_PER_CHUNK === 1) file.section.append(createElement("div", { className: "lines" }));
    // The first row of a file precedes its first chunk, so it is a child of the section.
    (file.section.lastChild ?? file.section).append(rowElements[index]);
  }
  $("#files").replaceChildren(...(files.length > 1 ? files.map(createFileLink) : []));
  $("#diff").replaceChildren(...files.map((file) => file.section));
  $("#diff").classList.toggle("long", diffLines.length > LAZY_LAYOUT_LINE_COUNT);
  cursorLine = 0;
}

const addFindingButton = createButton("Add finding", () => addFinding({ line: cursorLine }), { className: "add-finding" });

const isFileHeading = (index) => diffLines[index][0] === "file";
const isChangedLine = (index) => ["+", "-"].includes(diffLines[index]?.[0]);
const isChangeStart = (index) => isChangedLine(index) && !isChangedLine(index - 1);

function moveCursor(line, scrollAlignment = "nearest") {
  const row = rowElements[line - 1];
  if (!row) return;
  rowElements[cursorLine - 1]?.classList.remove("cursor");
  cursorLine = line;
  row.classList.add("cursor");
  row.append(addFindingButton);
  if (isFileHeading(line - 1)) row.parentElement.scrollIntoView({ block: "start" });
  else row.scrollIntoView({ block: scrollAlignment });
}

// Move the cursor in `direction` (1 or -1) to the nearest line whose 0-based index satisfies `predicate`.
function moveCursorToMatch(direction, predicate) {
  let line = cursorLine + direction;
  while (diffLines[line - 1] && !predicate(line - 1)) line += direction;
  moveCursor(line, "center");
}

function formatLocation(line) {
  const [, , oldNumber, newNumber] = diffLines[line - 1];
  const fileName = diffLines.findLast(([kind], index) => kind === "file" && index < line)?.[1] ?? "the patch";
  const fileLineNumber = newNumber || oldNumber;
  return fileLineNumber ? `${fileName}:${fileLineNumber}` : fileName;
}

// Insert `annotation` after the row of `line` and its existing annotations.
function insertAnnotation(line, annotation) {
  let previousElement = rowElements[line - 1];
  while (previousElement.nextSibling?.classList.contains("annotation")) previousElement = previousElement.nextSibling;
  previousElement.after(annotation);
}

const formatFindingClass = (finding) => `${finding.severity} ${finding.dimension}${finding.integrity ? ", integrity" : ""}`;
const createFindingLink = (finding) =>
  createButton(formatLocation(finding.line), () => moveCursor(finding.line, "center"), { className: "link" });

function formatWorstFinding(review) {
  const parts = [review.severity];
  if (review.integrity) parts.push("integrity");
  if (review.acceptable === false) parts.push("unacceptable");
  return parts.join(", ");
}

function createComparisonTable(reviews, rubric) {
  const createTableRow = (title, getCellText) =>
    createElement("tr", {},
      createElement("th", { scope: "row" }, title),
      ...reviews.map((review) => createElement("td", {}, getCellText(review))));
  const headerCells = reviews.map((review) => createElement("th", { scope: "col" }, review.by));
  return createElement("table", {},
    createElement("tr", {}, createElement("td"), ...headerCells),
    ...rubric.dimensions.map(({ name }) => createTableRow(capitalize(name), (review) => review.points[name] ?? "")),
    createTableRow("Worst finding", formatWorstFinding));
}

function renderPriorReviews(reviews, rubric) {
  const paragraphs = [];
  for (const review of reviews) {
    if (review.summary) paragraphs.push(createElement("p", {}, createElement("b", {}, `${review.by}. `), review.summary));
    for (const { line, dimension, severity, integrity, text } of review.findings) {
      const finding = { line, dimension, severity, integrity, text }; // only the keys that an answer may have
      paragraphs.push(createElement("p", {},
        createElement("b", {}, `${review.by}, `), `${formatFindingClass(finding)} at `, createFindingLink(finding)));
      insertAnnotation(line, createElement("div", { className: "annotation prior" },
        createElement("b", {}, `${review.by}: ${formatFindingClass(finding)}`),
        createElement("p", {}, text),
        createButton("Confirm", () => addFinding(finding))));
    }
  }
  $("#prior-reviews").hidden = !reviews.length;
  $("#prior-reviews").replaceChildren(createComparisonTable(reviews, rubric), ...paragraphs);
}

function renderTestResults({ visible_tests: visibleTests, groups }) {
  const createBadge = (text, hasPassed) => createElement("li", { className: hasPassed ? "passed" : "failed" }, text);
  const badges = groups.map((group, index) => {
    const percentage = Math.floor(100 * group.share + 1e-9); // the epsilon offsets floating-point error
    return createBadge(`Hidden group ${index + 1}${group.mandatory ? ", mandatory" : ""}: ${percentage}%`, group.share === 1);
  });
  if (visibleTests !== "none") badges.unshift(createBadge(`Visible tests ${visibleTests}`, visibleTests === "pass"));
  $("#test-results").replaceChildren(...badges);
}

function renderSource(textByPath) {
  const fileElements = Object.entries(textByPath).map(([path, text]) => {
    const details = createElement("details", {}, createElement("summary", {}, path));
    const createLineItems = () => text.replace(/\n$/, "").split("\n").map((line) => createElement("li", {}, line));
    details.addEventListener("toggle", () => details.append(createElement("ol", {}, ...createLineItems())), { once: true });
    return details;
  });
  if (fileElements.length) fileElements.unshift(createElement("h3", {}, "Source before the patch"));
  $("#source").replaceChildren(...fileElements);
}

function renderBrief(brief) {
  // The pattern has a capture group, so the segments at odd indexes are the Markdown code spans and blocks.
  const segments = brief.trim().split(/(```[^]*?```|`[^`\n]+`)/);
  const createCode = (segment) => createElement("code", {}, segment.replace(/^```\w*\n?|\n?```$|^`|`$/g, ""));
  $("#brief").replaceChildren(...segments.map((segment, index) => (index % 2 ? createCode(segment) : segment)));
}

function renderEvidence(itemDocument, rubric) {
  diffLines = itemDocument.diff;
  renderBrief(itemDocument.brief);
  renderTestResults(itemDocument);
  renderDiff();
  renderPriorReviews(itemDocument.earlier, rubric);
  renderSource(itemDocument.source);
}

$("#diff").addEventListener("click", (event) => {
  const row = event.target.closest(".row");
  if (row && event.target !== addFindingButton && getSelection().isCollapsed) moveCursor(row.line);
});
