// Turns a text into the nodes that show it: cut to the passage that matched, and marked.

const LEAD_IN = 60; // Characters shown before the first match.
const STEM = 4; // A longer query word also matches with another ending.
const UNSPACED = "[\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}ー\\p{sc=Hangul}\\p{sc=Thai}]";
const IN_WORD = `[[\\p{L}\\p{N}]--${UNSPACED}]`; // A letter of an unspaced script ends a Latin word, as a space does.
const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });

export function styled(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** Up to `length` characters around the words of `query`. `clashing` holds `{word, side}` for each word to mark. */
export function excerpt(text, { length = Infinity, query = "", clashing = [] }) {
  const folded = fold(text);
  const matches = wordsOf(query).flatMap((word) => spans(folded, word, true)).sort(byStart);
  const marks = clashing.flatMap(({ word, side }) => spans(folded, word).map((span) => ({ ...span, side })));
  const best = text.length > length ? richest(matches, length - LEAD_IN) ?? marks.toSorted(byStart)[0] : null;
  const start = !best || best.end < length ? 0 : boundary(text, Math.min(best.start - LEAD_IN, text.length - length));
  const end = start + length < text.length ? boundary(text, start + length) : text.length;
  // Spans can touch and overlap, so each character gets its classes, and each run of the same ones a node.
  const classes = Array(text.length).fill("");
  for (const span of marks) classes.fill(`side-${span.side}`, span.start, span.end);
  for (const span of matches) {
    for (let at = span.start; at < span.end; at++) if (!classes[at].endsWith("match")) classes[at] += " match";
  }
  const nodes = [];
  for (let from = start, to = start + 1; to <= end; to++) {
    if (to < end && classes[to] === classes[from]) continue;
    const [kind, run] = [classes[from].trim(), text.slice(from, to)];
    nodes.push(kind ? styled(kind === "match" ? "b" : "mark", kind, run) : run);
    from = to;
  }
  return [start ? "…" : "", ...nodes, end < text.length ? "…" : ""];
}

/** A lone hiragana is a particle or an ending, and is looked for only together with the word before it. */
function wordsOf(query) {
  const pieces = [...segmenter.segment(query)].map(({ segment, isWordLike }) => (isWordLike ? segment : ""));
  const words = [];
  for (const piece of pieces) words.push(/^\p{sc=Hiragana}$/u.test(piece) ? (words.at(-1) ?? "") + piece : piece);
  return [...new Set(words.filter(Boolean))];
}

const byStart = (one, other) => one.start - other.start;

/** Without accents or full-width letters, and of the same length, so that a place in one is a place in the other. */
const fold = (text) => text.replace(/[\u00c0-\u04ff\u1e00-\u1fff\uff01-\uff9d]/g, (letter) => letter.normalize("NFKD")[0]);

function spans(folded, word, anyEnding = false) {
  const unspaced = new RegExp(UNSPACED, "v").test(fold(word));
  const loose = anyEnding && !unspaced && word.length >= STEM;
  const stem = fold(loose ? word.slice(0, Math.max(STEM, word.length - 2)) : word).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const pattern = unspaced ? stem : `(?<!${IN_WORD})${stem}${loose ? `[\\p{L}--${UNSPACED}]{0,4}` : ""}(?!${IN_WORD})`;
  const found = [...folded.matchAll(new RegExp(pattern, "giv"))];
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
