// Reads a field that may hold HTML. Only text and bare elements from a short list are copied out of it.

const KEPT = "blockquote, br, caption, dd, dl, dt, li, ol, p, pre, table, tbody, td, tfoot, th, thead, tr, ul";
const PARAGRAPHS = "address, article, aside, center, div, figcaption, footer, header, hr, section, h1, h2, h3, h4, h5, h6";
const DROPPED = "iframe, noscript, script, style, svg, template, title";
// Tags that a text only mentions, as in "The <b> and </b> tags" or "List<String>", do not make it HTML.
const IS_HTML = /\S<\/(?!script)[a-z][\w:-]*>|<\/(?!script)[a-z][\w:-]*>(?! \S)|<br\b[^<>]*>|<(p|li)\b[^<>]*>\S|<img\b[^<>]*src=["']/i;

/** The text as a fragment of paragraphs, lists and tables. A parsed document is inert: it runs and loads nothing. */
export function structured(text) {
  const fragment = new DocumentFragment();
  const isHtml = IS_HTML.test(text);
  const closed = new Set(text.match(/(?<=<\/)\w+/g));
  const isTag = (name) => !name || closed.has(name) || !(document.createElement(name) instanceof HTMLUnknownElement);
  const source = text
    .replace(/&(?!#?\w+;)/g, "&amp;")
    .replace(/<([a-z][a-z0-9]*\b(?![:-]))?/gi, (start, name) => (isHtml && isTag(name) ? start : `&lt;${name ?? ""}`));
  const { body } = new DOMParser().parseFromString(source, "text/html");
  // Line breaks are the only paragraphs that a text without blocks has.
  copy(body, fragment, !body.querySelector(`${KEPT}, ${PARAGRAPHS}`));
  fragment.normalize();
  return fragment;
}

function copy(from, into, keepsLines) {
  for (const node of from.childNodes) {
    if (node instanceof Text) into.append(keepsLines ? node.data : node.data.replace(/\s+/g, " "));
    else if (!(node instanceof Element) || node.matches(DROPPED)) continue;
    else if (node.matches(KEPT)) copy(node, into.appendChild(document.createElement(node.localName)), node.closest("pre"));
    else if (node.matches(PARAGRAPHS)) copy(node, into.appendChild(document.createElement("div")));
    else if (node.matches("sup")) into.append(node.textContent.replace(/\d/g, (digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[digit]));
    else copy(node, into, keepsLines);
  }
}

/** The text on one line. A dot parts blocks that no punctuation does. */
export function withoutMarkup(text) {
  const fragment = structured(text);
  for (const block of fragment.querySelectorAll("*")) {
    block.before("\0");
    block.after("\0");
  }
  const blocks = fragment.textContent.split("\0").map((block) => block.replace(/\s+/g, " ").trim()).filter(Boolean);
  return blocks.map((block, at) => (at === blocks.length - 1 || /[.,:;!?。、]$/.test(block) ? block : `${block} ·`)).join(" ");
}
