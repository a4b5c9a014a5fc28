const element = (id) => document.getElementById(id);
const { texts, earlier, file } = await (await fetch("texts")).json();
let place = texts.findLastIndex((row) => row.grade !== null) + 1;
let saving = Promise.resolve();

function show() {
  const row = texts[place];
  const graded = texts.filter((other) => other.grade !== null).length;
  element("text").textContent = row ? row.text : "That was the last one. You can close this page.";
  element("text").scrollTop = 0;
  element("count").textContent = `${graded} of ${texts.length} graded` + (earlier ? `, and ${earlier} earlier` : "");
  Object.assign(document.querySelector("progress"), { max: texts.length, value: graded });
  for (const button of element("grades").children) {
    button.disabled = !row;
    button.setAttribute("aria-pressed", row?.grade === Number(button.dataset.key));
  }
}

async function save(row, grade) {
  const request = { method: "PUT", headers: { "content-type": "application/json" }, body: JSON.stringify({ grade }) };
  const reply = await fetch(`grades/${row.key}`, request).catch(() => null);
  if (!reply?.ok) throw new Error(reply ? (await reply.json()).detail : "serendex review has stopped");
}

// The next text shows at once. Grades are sent in order, and the page returns to one that was not saved.
function grade(value) {
  const [at, row] = [place++, texts[place - 1]];
  element("problem").textContent = "";
  saving = saving.then(() => save(row, value)).then(
    () => (row.grade = value),
    (error) => {
      place = Math.min(place, at);
      element("problem").textContent = `Not saved: ${error.message}.`;
    },
  ).then(show);
}

function press(key) {
  if (key === "Backspace" || key === "ArrowLeft") place = Math.max(place - 1, 0);
  else if (key === "ArrowRight") place = Math.min(place + 1, texts.length);
  else if (["0", "1", "2"].includes(key) && place < texts.length) grade(Number(key));
  else return;
  show();
}

addEventListener("keydown", (event) => {
  if (!(event.repeat || event.ctrlKey || event.metaKey || event.altKey)) press(event.key);
});
for (const button of document.querySelectorAll("button")) {
  button.addEventListener("click", () => press(button.dataset.key));
}
element("option").textContent = `--grades ${file}`;
show();
