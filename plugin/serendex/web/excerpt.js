// Turns a field's text into the nodes that show it: without markup, cut to the passage that matched, and marked.

const LEAD_IN = 60; // Characters shown before the first match.
const STEM = 4; // A longer query word also matches with another ending.
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}]/u;
const INLINE = "a, b, em, font, i, mark, small, span, strong, sub, sup, u, wbr";
const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });

export function styled(tag, className, textContent) {
  return Object.assign(document.createElement(tag), { className, textContent });
}

/** The text of an HTML fragment. A parsed document is inert: it runs and loads nothing. */
export function withoutMarkup(text) {
  if (!/<\/[a-z]\w*>|<(br|p|li|img)\b[^<]*>|&(\w{2,8}|#\w{2,7});/i.test(text)) return text;
  const { body } = new DOMParser().parseFromString(text, "text/html");
  for (const hidden of body.querySelectorAll("script, style")) hidden.remove();
  for (const block of body.querySelectorAll(`:not(${INLINE})`)) {
    block.before(" ");
    block.after(" ");
  }
  return body.textContent.replace(/\s+/g, " ").trim();
}

/** Up to `length` characters around the words of `query`. `clashing` holds `{word, side}` for each word to mark. */
export function excerpt(text, { length, query = "", clashing = [] }) {
  const folded = fold(text);
  const words = [...segmenter.segment(query)].filter((each) => each.isWordLike).map((each) => each.segment);
  const matches = [...new Set(words)].flatMap((word) => spans(folded, word, true)).sort(byStart);
  const marks = clashing.flatMap(({ word, side }) => spans(folded, word).map((span) => ({ ...span, side })));
  const best = text.length > length ? richest(matches, length - LEAD_IN) ?? marks.toSorted(byStart)[0] : null;
  const start = !best || best.end < length ? 0 : boundary(text, Math.min(best.start - LEAD_IN, text.length - length));
  const end = start + length < text.length ? boundary(text, start + length) : text.length;
  const nodes = [start ? "…" : ""];
  let done = start;
  for (const span of [...marks, ...matches].sort(byStart)) {
    if (span.start < done || span.end > end) continue;
    const [tag, className] = span.side === undefined ? ["b", "match"] : ["mark", `side-${span.side}`];
    nodes.push(text.slice(done, span.start), styled(tag, className, text.slice(span.start, span.end)));
    done = span.end;
  }
  return [...nodes, text.slice(done, end), end < text.length ? "…" : ""];
}

const byStart = (one, other) => one.start - other.start;

/** Without accents, and of the same length, so that a place in one is a place in the other. */
const fold = (text) => text.replace(/[\u00c0-\u04ff\u1e00-\u1fff]/g, (letter) => letter.normalize("NFD")[0]);

function spans(folded, word, anyEnding = false) {
  const loose = anyEnding && word.length >= STEM;
  const stem = fold(loose ? word.slice(0, Math.max(STEM, word.length - 2)) : word).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const pattern = UNSPACED.test(word) ? stem : `(?<![\\p{L}\\p{N}])${stem}${loose ? "\\p{L}{0,4}" : ""}(?![\\p{L}\\p{N}])`;
  const found = [...folded.matchAll(new RegExp(pattern, "giu"))];
  return found.map(({ 0: text, index }) => ({ word, start: index, end: index + text.length }));
}

/** The stretch of `width` characters with the most different words. Longer words count more, as they are rarer. */
function richest(matches, width) {
  let best = { weight: 0 };
  matches.forEach(({ start }, at) => {
    const near = matches.slice(at, at + width).filter(({ end }) => end <= start + width);
    const weight = [...new Set(near.map(({ word }) => word))].join("").length;
    if (weight > best.weight) best = { weight, start, end: near.at(-1).end };
  });
  return best.weight ? best : null;
}

/** The start of the word at `place`, so that no word or emoji is cut in two. */
function boundary(text, place) {
  const from = Math.max(0, place - LEAD_IN);
  return place > 0 ? from + segmenter.segment(text.slice(from, place + 2)).containing(place - from).index : 0;
}
