// Draws a list of hits. Documents are other people's text, so they enter the page as text nodes only.

import { excerpt, styled } from "./excerpt.js";
import { structured, withoutMarkup } from "./markup.js";

const template = document.querySelector("#hit").content.firstElementChild;
const stillness = matchMedia("(prefers-reduced-motion: reduce)");
// Characters shown until the reader asks for the whole text. Marketplaces allow titles of about 250.
const TITLE = 400;
const EXCERPT = 220;
const NAME = 80; // Of a hit in a heading.

/** Behind an alias, ids can repeat. */
export const keyOf = ({ index, id }) => `${index}/${id}`;

/** Show `hits` in `list`, sliding those that were already there to their new places. */
export function drawHits(list, hits, options) {
  const before = new Map([...list.children].map((item) => [item.dataset.key, item.offsetTop]));
  list.replaceChildren(...hits.map((hit, place) => card(hit, place, options)));
  if (stillness.matches) return;
  for (const item of list.children) {
    const top = before.get(item.dataset.key);
    const from = top === undefined ? { opacity: 0, translate: "0 10px" } : { translate: `0 ${top - item.offsetTop}px` };
    item.animate([{ ...from, offset: 0 }], { duration: 280, easing: "cubic-bezier(0.2, 0.7, 0.2, 1)" });
  }
}

/** What to call a hit in a heading: the start of its title, or else of its text. */
export function nameOf(hit, about) {
  const first = textsOf(hit, about).find(({ into }) => into !== "details");
  return first ? excerpt(first.line, { length: NAME }).join("") : hit.id;
}

/** `opened` holds the keys of the hits whose whole text is shown, and `toggled` is called when that changes. */
function card(hit, place, { about, query, plain, marksNear, likeLink, opened, toggled }) {
  const item = template.cloneNode(true);
  const part = (name) => item.querySelector(`.${name}`);
  const key = (item.dataset.key = keyOf(hit));
  const texts = textsOf(hit, about);
  const write = () => {
    for (const { into } of texts) part(into).replaceChildren();
    for (const { into, name, text, line, length } of texts) {
      const marks = { query, clashing: clashingIn(hit, name) };
      const whole = opened.has(key) && (into === "excerpt" || line.length > length);
      const nodes = whole ? [marked(structured(text), marks)] : excerpt(line, { length, ...marks });
      const value = styled(into === "details" ? "dd" : "div", whole ? "full" : "", ...nodes);
      part(into).append(into === "details" ? styled("div", "", styled("dt", "", name.replace(/[._]/g, " ")), value) : value);
    }
    part("whole").textContent = opened.has(key) ? "Show less" : "Read all";
  };

  write();
  if (texts.every(({ into }) => into === "details")) part("title").append(hit.id);
  part("whole").hidden = texts.every(({ line, length }) => line.length <= length);
  part("whole").onclick = () => {
    if (!opened.delete(key)) opened.add(key);
    write();
    if (!opened.has(key)) item.scrollIntoView({ block: "nearest" });
    toggled();
  };
  part("clash").append(...(hit.clash?.names ?? []).flatMap(chip));
  drawSurprise(part("surprise"), hit);
  if (hit.lifted) part("moved").replaceWith(styled("span", "moved up", "lifted"));
  else if (marksNear && hit.near) part("moved").textContent = "near";
  else if (plain) drawMove(part("moved"), plain.findIndex((other) => keyOf(other) === key), place);
  part("like").href = likeLink(hit);
  part("like").ariaLabel = `More like this: ${nameOf(hit, about)}`;
  return item;
}

/** A hit's texts in the order of `--field` and `--show`, each with the part of the card that it goes into. */
function textsOf(hit, { fields, show }) {
  const values = leaves(hit.fields);
  // A name stands for the fields inside it too, and `*` for any characters.
  const named = (pattern) => {
    const form = new RegExp(`^${pattern.replace(/[^\w*]/g, "\\$&").replaceAll("*", ".*")}($|\\.)`);
    return [...values.keys()].filter((name) => form.test(name)).sort(); // The engine keeps no order.
  };
  const titles = fields.slice(0, 1).flatMap(named);
  const details = show.flatMap(named);
  const texts = [...new Set([...titles, ...details, ...fields.flatMap(named), ...values.keys()])].map((name) => {
    const into = titles.includes(name) ? "title" : details.includes(name) ? "details" : "excerpt";
    const text = values.get(name);
    return { name, into, text, line: withoutMarkup(text), length: into === "excerpt" ? EXCERPT : TITLE };
  });
  // A multi-field, such as `title.keyword`, repeats its parent.
  return texts.filter(({ name, text, line }) => line && text !== values.get(name.replace(/\.?[^.]*$/, "")));
}

/** Each field's text by its name. Those inside objects get dotted names, and a list's values are joined. */
function leaves(fields) {
  const found = new Map();
  const visit = (name, value) => {
    if (Array.isArray(value)) value.forEach((each) => visit(name, each));
    else if (value instanceof Object) Object.entries(value).forEach(([inner, each]) => visit(`${name}.${inner}`, each));
    else if (value !== null) found.set(name, [...(found.get(name) ?? []), value]);
  };
  for (const [name, value] of Object.entries(fields)) {
    found.delete(name); // A searched field that is also shown inside its object arrives twice.
    visit(name, value);
  }
  return new Map([...found].map(([name, values]) => [name, values.join(", ")]));
}

function marked(parent, marks) {
  for (const node of [...parent.childNodes]) {
    if (node instanceof Text) node.replaceWith(...excerpt(node.data, marks));
    else marked(node, marks);
  }
  return parent;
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
