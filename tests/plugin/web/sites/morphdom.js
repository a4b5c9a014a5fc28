// The whole body is morphed at each keystroke, as a server-rendered page's would be.

import morphdom from "morphdom";

let text = "";
window.searched = [];
window.redraw = () => {
  const form = `<form><input id="q" data-serendex="${endpoint}" value="${text}"></form>`;
  morphdom(document.body, `<body>${form}${"<div>A result</div>".repeat(text.length)}</body>`);
};
document.addEventListener("input", (event) => {
  text = event.target.value;
  redraw();
});
document.addEventListener("submit", (event) => {
  event.preventDefault();
  searched.push(text);
});
redraw();
