// Draws a list of hits. Documents are other people's text, so they enter the page as text nodes only.

const template = document.querySelector("#hit").content.firstElementChild;
const stillness = matchMedia("(prefers-reduced-motion: reduce)");
const EXCERPT = 220;
const LEAD_IN = 60;
// Below this the words do not clash, and marking the least fitting of them would only mislead.
const NOTABLE = 0.6;

/** Show `hits` in `list`, sliding those that were already there to their new places. */
export function drawHits(list, hits, options) {
  const before = new Map([...list.children].map((item) => [item.dataset.id, item.offsetTop]));
  list.replaceChildren(...hits.map((hit, place) => card(hit, place, options)));
  if (stillness.matches) return;
  for (const item of list.children) {
    const top = before.get(item.dataset.id);
    const from = top === undefined ? { opacity: 0, translate: "0 10px" } : { translate: `0 ${top - item.offsetTop}px` };
    item.animate([{ ...from, offset: 0 }], { duration: 280, easing: "cubic-bezier(0.2, 0.7, 0.2, 1)" });
  }
}

export function titleOf(hit, fields) {
  return textOf(hit.fields[namedFirst(hit, fields)[0]]) || hit.id;
}

function card(hit, place, { fields, show, plain, likeLink }) {
  const item = template.cloneNode(true);
  const part = (name) => item.querySelector(`.${name}`);
  const clash = hit.surprise >= NOTABLE ? hit.clash : null;
  const [first, ...others] = namedFirst(hit, fields);
  // A nested field such as `maker.name` arrives under its first part.
  const details = [...new Set(show.flatMap((name) => [name, name.split(".")[0]]))].filter((name) => others.includes(name));
  const longer = others.filter((name) => !details.includes(name));
  const marked = (name) => excerpt(textOf(hit.fields[name]), clash?.marks.filter(({ field }) => field === name) ?? []);

  item.dataset.id = hit.id;
  part("title").append(...(first ? marked(first) : [hit.id]));
  part("excerpt").append(...longer.flatMap((name) => [...marked(name), " "]));
  part("details").textContent = details.map((name) => textOf(hit.fields[name])).filter(Boolean).join(" · ");
  part("topics").append(...(clash?.sides ?? []).flatMap(topicChip));
  drawSurprise(part("surprise"), hit.surprise);
  if (plain) drawMove(part("moved"), plain.findIndex(({ id }) => id === hit.id), place);
  if (likeLink && hit.surprise) {
    part("like").href = likeLink(hit);
    part("like").setAttribute("aria-label", `More like this: ${part("title").textContent}`);
  } else {
    part("like").remove();
  }
  return item;
}

function namedFirst(hit, fields) {
  const present = Object.keys(hit.fields);
  return [...new Set([...fields.filter((name) => present.includes(name)), ...present])];
}

function textOf(value) {
  if (value !== null && typeof value === "object") return Object.values(value).map(textOf).join(", ");
  return String(value ?? "");
}

/** The text with its clashing words marked; of a long text, the stretch where they begin. */
function excerpt(text, marks) {
  const letters = Array.from(text); // The service counts code points, not UTF-16 units.
  const sorted = marks.toSorted((one, other) => one.start - other.start);
  const start = sorted[0]?.end > EXCERPT ? Math.max(0, sorted[0].start - LEAD_IN) : 0;
  const end = start + EXCERPT;
  const cut = (from, to) => letters.slice(from, to).join("");
  const nodes = [start ? "…" : ""];
  let done = start;
  for (const mark of sorted) {
    if (mark.start < done || mark.end > end) continue;
    nodes.push(cut(done, mark.start), styled("mark", `side-${mark.side}`, cut(mark.start, mark.end)));
    done = mark.end;
  }
  return [...nodes, cut(done, end), letters.length > end ? "…" : ""];
}

function topicChip(words, side) {
  const chip = styled("span", `topic side-${side}`, words.join(", "));
  return side ? [styled("span", "meets", " meets "), chip] : [chip];
}

function drawSurprise(dial, surprise) {
  if (surprise == null) return dial.remove();
  dial.style.setProperty("--share", surprise);
  dial.classList.toggle("notable", surprise >= NOTABLE);
  dial.querySelector("b").textContent = surprise < 0.99 ? Math.floor(surprise * 100) : Math.floor(surprise * 1000) / 10;
}

function drawMove(badge, was, now) {
  if (was === now) return;
  badge.classList.toggle("up", was < 0 || was > now);
  badge.textContent = was < 0 ? "new" : `${was > now ? "up" : "down"} ${Math.abs(was - now)}`;
}

function styled(tag, className, textContent) {
  return Object.assign(document.createElement(tag), { className, textContent });
}
