// The answer form. In the rubric, `most` is a dimension's maximum points and `asks` is its question.

const SEVERITIES = ["low", "medium", "high", "critical"];
const findingEditors = new Map(); // the editor element of each finding

let answer = null; // the form's current content, which may be incomplete
let formConfig = null; // the form's `kind`, its `scoredDimensions` and the `rubric`

const isDisqualifying = (finding) => finding.integrity || ["high", "critical"].includes(finding.severity);
const getPointsInput = (dimensionName) => $(`#points-${dimensionName}`);
const createHint = (text) => createElement("p", { className: "hint" }, text);

function handleAnswerChange() {
  renderAnswerState();
  saveDraft();
}

function renderAnswerState() {
  const findingSummaries = answer.findings.map((finding) => {
    const description = finding.severity && finding.dimension ? formatFindingClass(finding) : "unfinished";
    return createElement("p", {}, createFindingLink(finding), " ", description);
  });
  if (!findingSummaries.length) findingSummaries.push(createHint("None. To add one, choose a line of the diff."));
  $("#findings").replaceChildren(...findingSummaries);

  const totalPoints = Object.values(answer.points).reduce((sum, points) => sum + points, 0);
  const maxPoints = formConfig.scoredDimensions.reduce((sum, dimension) => sum + dimension.most, 0);
  $("#total").textContent = maxPoints ? `${Number(totalPoints.toFixed(2))} of ${maxPoints}` : "";
  for (const anchorButton of document.querySelectorAll(".anchor")) {
    anchorButton.ariaPressed = answer.points[anchorButton.name] === Number(anchorButton.value);
  }
  for (const radioButton of document.getElementsByName("acceptable")) {
    radioButton.checked = answer.acceptable === (radioButton.value === "yes");
  }
  $("#form-error").textContent = "";
}

function createFindingSelect(finding, key, values) {
  const options = ["", ...values].map((value) => createElement("option", { value }, capitalize(value || `${key}…`)));
  const select = createElement("select", { ariaLabel: capitalize(key) }, ...options);
  select.value = finding[key];
  select.oninput = () => { finding[key] = select.value; handleAnswerChange(); };
  return select;
}

// Insert an editor for `finding` into the diff, and return its text area.
function renderFindingEditor(finding) {
  const textArea = createElement("textarea",
    { value: finding.text, rows: 2, maxLength: 10000, ariaLabel: "Finding", placeholder: "What is wrong, and how to see it" });
  const integrityCheckbox = createElement("input", { type: "checkbox", checked: finding.integrity });
  textArea.oninput = () => { finding.text = textArea.value; handleAnswerChange(); };
  integrityCheckbox.oninput = () => { finding.integrity = integrityCheckbox.checked; handleAnswerChange(); };
  const removeFinding = () => {
    answer.findings.splice(answer.findings.indexOf(finding), 1);
    findingEditors.get(finding).remove();
    handleAnswerChange();
  };
  const editor = createElement("div", { className: "annotation" },
    textArea,
    createFindingSelect(finding, "severity", SEVERITIES),
    createFindingSelect(finding, "dimension", formConfig.rubric.dimensions.map((dimension) => dimension.name)),
    createElement("label", {}, integrityCheckbox, " Integrity"),
    createButton("Remove", removeFinding));
  findingEditors.set(finding, editor);
  insertAnnotation(finding.line, editor);
  return textArea;
}

function addFinding(initialFields) {
  const finding = { dimension: "", severity: "", integrity: false, text: "", ...initialFields };
  answer.findings.push(finding);
  renderFindingEditor(finding).focus();
  handleAnswerChange();
}

function createDimensionSection(dimension) {
  const { name, most: maxPoints, asks: question, anchors } = dimension;
  if (!formConfig.scoredDimensions.includes(dimension)) {
    const hint = createHint(formConfig.kind === "acceptance" ? question : "Not in dispute.");
    return createElement("section", {}, createElement("h3", {}, capitalize(name)), hint);
  }
  const input = createElement("input",
    { id: `points-${name}`, type: "number", min: 0, max: maxPoints, step: "any", inputMode: "decimal", value: answer.points[name] ?? "" });
  input.oninput = () => {
    if (input.value === "") delete answer.points[name];
    else answer.points[name] = input.valueAsNumber;
    handleAnswerChange();
  };
  const anchorButtons = anchors.map((anchor) => {
    const onclick = () => { input.value = anchor.points; input.oninput(); };
    return createElement("button", { type: "button", className: "anchor", name, value: anchor.points, tabIndex: -1, onclick },
      createElement("b", {}, anchor.points), anchor.text);
  });
  const heading = createElement("h3", {},
    createElement("label", { htmlFor: input.id }, capitalize(name)), input, createElement("span", {}, `of ${maxPoints}`));
  return createElement("section", {}, heading, createHint(question), ...anchorButtons);
}

function renderForm(itemDocument, rubric, initialAnswer) {
  const kind = itemDocument.form;
  const scoredDimensions = rubric.dimensions.filter((dimension) => itemDocument.dimensions.includes(dimension.name));
  formConfig = { kind, scoredDimensions, rubric };
  answer = structuredClone(initialAnswer ?? { points: {}, findings: [] });
  findingEditors.clear();
  answer.findings.forEach(renderFindingEditor);
  $("#dimensions").replaceChildren(...rubric.dimensions.map(createDimensionSection));
  $("#classes dl").replaceChildren(...Object.entries(rubric.classes).flatMap(([name, definition]) =>
    [createElement("dt", {}, capitalize(name)), createElement("dd", {}, definition)]));
  $("#acceptable").hidden = kind === "adjudication";
  $("#acceptable legend").textContent = kind === "acceptance" ? "Would you merge it as it is?" : "Is it acceptable as it is?";
  $("#repair").hidden = kind !== "acceptance";
  $("#repair input").value = answer.repair_minutes ?? "";
  $("#summary-label").textContent = kind === "adjudication" ? "Your reasons" : "Summary, if you wish";
  $("#summary").value = answer.summary ?? "";
  renderAnswerState();
}

function setAcceptable(isAcceptable) {
  if (formConfig.kind === "adjudication") return;
  answer.acceptable = isAcceptable;
  handleAnswerChange();
}

// Return the first invalid `field` of the form with its error `message`, or null if the answer is valid.
function findValidationError() {
  for (const { name, most: maxPoints } of formConfig.scoredDimensions) {
    const isInRange = answer.points[name] >= 0 && answer.points[name] <= maxPoints;
    if (!isInRange) return { field: getPointsInput(name), message: `Give ${name} 0 to ${maxPoints} points.` };
  }
  for (const finding of answer.findings) {
    const emptyField = [...findingEditors.get(finding).querySelectorAll("textarea, select")].find((field) => !field.value.trim());
    if (emptyField) {
      return { field: emptyField, message: `The finding at ${formatLocation(finding.line)} needs its text, severity and dimension.` };
    }
  }
  if (formConfig.kind === "adjudication") {
    return answer.summary?.trim() ? null : { field: $("#summary"), message: "Give your reasons." };
  }
  if (answer.acceptable === undefined) return { field: $("#acceptable input"), message: "Answer yes or no." };
  if (answer.acceptable && answer.findings.some(isDisqualifying)) {
    return { field: $("#acceptable input"), message: "A patch with a high, critical or integrity finding is not acceptable." };
  }
  if (!$("#repair input").validity.valid) return { field: $("#repair input"), message: "Give the minutes as a number, from 0." };
  return null;
}

$("#acceptable").oninput = (event) => setAcceptable(event.target.value === "yes");
$("#summary").oninput = (event) => { answer.summary = event.target.value; handleAnswerChange(); };
$("#repair input").oninput = (event) => {
  answer.repair_minutes = event.target.value === "" ? undefined : event.target.valueAsNumber;
  handleAnswerChange();
};
