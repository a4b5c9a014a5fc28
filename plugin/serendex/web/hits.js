// Draws a list of hits. Documents are other people's text, so they enter the page as text nodes only.

import { excerpt, styled, withoutMarkup } from "./excerpt.js";

const template = document.querySelector("#hit").content.firstElementChild;
const stillness = matchMedia("(prefers-reduced-motion: reduce)");
// Characters shown until the reader asks for the whole text. Marketplaces allow titles of about 250.
const TITLE = 400;
const EXCERPT = 220;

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
  const text = textOf(hit.fields[namedFirst(hit, fields)[0]]);
  // A title that only mentions a tag, such as "The <b> and </b> tags", is not markup.
  return (/^\s*<|^[^<]*$/.test(text) && withoutMarkup(text)) || text || hit.id;
}

function card(hit, place, { fields, show, query, plain, likeLink }) {
  const item = template.cloneNode(true);
  const part = (name) => item.querySelector(`.${name}`);
  const [first, ...others] = namedFirst(hit, fields);
  // A nested field such as `maker.name` arrives under its first part.
  const details = [...new Set(show.flatMap((name) => [name, name.split(".")[0]]))].filter((name) => others.includes(name));
  const longer = others.filter((name) => !details.includes(name));
  const texts = [
    { into: "title", text: titleOf(hit, fields), length: TITLE, clashing: clashingIn(hit, first) },
    ...longer.map((name) => {
      const text = withoutMarkup(textOf(hit.fields[name]));
      return { into: "excerpt", text, length: EXCERPT, clashing: clashingIn(hit, name) };
    }),
    { into: "details", text: details.map((name) => textOf(hit.fields[name])).filter(Boolean).join(" · "), length: TITLE },
  ].filter(({ text }) => text);
  const write = (whole) => {
    for (const { into } of texts) part(into).replaceChildren();
    for (const { into, text, length, clashing } of texts) {
      if (part(into).firstChild) part(into).append(document.createElement("br"));
      part(into).append(...excerpt(text, { length: whole ? Infinity : length, query, clashing }));
    }
    part("whole").textContent = whole ? "Show less" : "Read all";
    part("whole").onclick = () => write(!whole);
  };

  item.dataset.id = hit.id;
  write(false);
  part("whole").hidden = texts.every(({ text, length }) => text.length <= length);
  part("clash").append(...(hit.clash?.names ?? []).flatMap(chip));
  drawSurprise(part("surprise"), hit);
  if (plain) drawMove(part("moved"), plain.findIndex(({ id }) => id === hit.id), place);
  part("like").href = likeLink(hit);
  part("like").ariaLabel = `More like this: ${part("title").textContent}`;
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

function clashingIn(hit, name) {
  const marks = hit.clash?.marks.filter(({ field }) => field === name) ?? [];
  const letters = marks.length ? Array.from(hit.fields[name]) : []; // The service counts code points, not UTF-16 units.
  const words = marks.map(({ start, end, side }) => ({ word: letters.slice(start, end).join(""), side }));
  return words.filter(({ word }) => word);
}

function chip(name, side) {
  const made = styled("span", `thing side-${side}`, name);
  return side ? [styled("span", "meets", " meets "), made] : [made];
}

function drawSurprise(dial, { surprise, clash }) {
  if (surprise == null) return dial.remove();
  dial.style.setProperty("--share", surprise);
  dial.classList.toggle("notable", Boolean(clash));
  dial.querySelector("b").textContent = surprise < 0.99 ? Math.floor(surprise * 100) : Math.floor(surprise * 1000) / 10;
}

function drawMove(badge, was, now) {
  if (was === now) return;
  badge.classList.toggle("up", was < 0 || was > now);
  badge.textContent = was < 0 ? "new" : `${was > now ? "up" : "down"} ${Math.abs(was - now)}`;
}
