// The search page. Its whole state is the URL: every action changes that, and `render` draws what it says.

import { drawHits, titleOf } from "./hits.js";

const PAGE = 10;
const MOST = 100;
const DISCOVERED = 12;
const REMEMBERED = 200;

const find = (selector) => document.querySelector(selector);
const box = find("serendex-box");
const slider = find("#strength");
const replies = new Map();
let about;
// Ahead of the address bar only during a drag: browsers limit how often that may be rewritten.
let address = new URL(location);
let ticket = 0;

function readState() {
  const given = address.searchParams;
  const number = (name, least, most, otherwise) => {
    const value = Number.parseFloat(given.get(name));
    return Number.isFinite(value) ? Math.min(Math.max(value, least), most) : otherwise;
  };
  return {
    q: given.get("q") ?? "",
    like: given.get("like"),
    seed: given.has("seed") ? Math.floor(number("seed", 0, 1e9, 0)) : null,
    strength: number("strength", Number(slider.min), Number(slider.max), about.strength),
    size: Math.floor(number("size", 1, MOST, PAGE)),
  };
}

function link(changes) {
  const usual = { q: "", strength: about.strength, size: PAGE };
  const state = Object.entries({ ...readState(), ...changes });
  const query = new URLSearchParams(state.filter(([name, value]) => value !== null && value !== usual[name]));
  return query.size ? `?${query}` : location.pathname;
}

const afresh = (changes) => link({ like: null, seed: null, size: PAGE, ...changes });

function go(url, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", url);
  if (!replace) replies.clear();
  return render(url);
}

/** Replies are remembered, so that the slider asks once for each of its stops and never again for the plain list. */
function get(route, parameters = {}) {
  const url = `${route}?${new URLSearchParams(parameters)}`;
  if (replies.size > REMEMBERED) replies.clear();
  if (!replies.has(url)) {
    const reply = request(url);
    replies.set(url, reply);
    reply.catch(() => replies.delete(url));
  }
  return replies.get(url);
}

async function request(url) {
  const response = await fetch(url).catch(() => null);
  const body = await response?.json().catch(() => null);
  if (!response?.ok || !body) throw new Error(body?.detail ?? "the service does not answer; try again in a moment");
  return body;
}

// Each view fetches what it needs and returns a function that draws it, so that a late one can be dropped.

async function comparison({ q, like, strength, size }) {
  const [route, subject] = like === null ? ["search", { q }] : ["similar", { id: like }];
  const ask = (strength, explain) => get(route, { ...subject, strength, size, explain });
  const [plain, boosted] = await Promise.all([ask(0, false), ask(strength, true)]);
  return () => {
    const total = `${plain.total.toLocaleString()}${plain.exact ? "" : "+"} ${plain.total === 1 ? "hit" : "hits"}`;
    const entered = boosted.hits.filter((hit) => !plain.hits.some(({ id }) => id === hit.id)).length;
    const summary = `${total}${entered ? `, ${entered} new in the top ${boosted.hits.length}` : ""}`;
    const heading = like === null ? `Results for “${q}”` : `More like “${titleOf(plain.origin, about.fields)}”`;
    if (!plain.hits.length) return showOnly(heading, "Nothing found. Try other words, or fewer.");
    showOnly(heading, summary, "#dial", "#compared", ...(size < Math.min(plain.total, MOST) ? ["#more"] : []));
    find("#plain-title").textContent = like === null ? "Plain search" : "Nearest";
    find("#boosted-title").textContent = strength < 0 ? "Ordinary first" : "With surprise";
    find("#strength-shown").textContent = `strength ${strength}`;
    draw("#plain ol", plain.hits);
    draw("#boosted ol", boosted.hits, plain.hits);
  };
}

async function discovery({ q, seed }) {
  const { hits } = await get("discover", { q, size: DISCOVERED, explain: true, ...(seed === null ? {} : { seed }) });
  return () => {
    const heading = q ? `Surprises among “${q}”` : "Things you would not have searched for";
    const summary = hits.length ? "Press “Surprise me” for another handful." : "Nothing surprising here.";
    showOnly(heading, summary, "#discovered");
    draw("#discovered", hits);
  };
}

function welcome({ q }) {
  if (about.index) return () => showOnly(`Search ${about.index}`, "Install a surprise model on it to see hits rise.");
  const advice = "Start the service with --index to search for it too.";
  return () => (q ? showOnly(`“${q}”`, advice) : showOnly("Describe a thing", "Its name is suggested as you type."));
}

function viewOf(state) {
  if (!about.index) return welcome;
  if (state.like !== null || (state.q.trim() && state.seed === null)) return comparison;
  return about.installed === false ? welcome : discovery;
}

function draw(selector, hits, plain) {
  const likeLink = (hit) => afresh({ like: hit.id });
  drawHits(find(selector), hits, { fields: about.fields, show: about.show, plain, likeLink });
}

function showOnly(heading, summary, ...parts) {
  find("#heading").textContent = heading;
  find("#summary").textContent = summary;
  find("#lead").hidden = !heading;
  for (const part of ["#dial", "#compared", "#discovered", "#more", "#notice"]) {
    find(part).hidden = !parts.includes(part);
  }
}

function complain({ message }) {
  // The slider stays, so that one refused request does not pull it from under a finger.
  showOnly("", "", "#notice", ...(find("#dial").hidden ? [] : ["#dial"]));
  find("#notice").textContent = `${message[0].toUpperCase()}${message.slice(1)}.`;
}

async function render(url) {
  address = new URL(url, location);
  const state = readState();
  const mine = ++ticket;
  document.title = state.q ? `${state.q} – Serendex` : "Serendex";
  find("main").setAttribute("aria-busy", "true");
  const drawing = await Promise.resolve(viewOf(state)(state)).catch((error) => () => complain(error));
  if (mine !== ticket) return;
  drawing();
  find("main").setAttribute("aria-busy", "false");
}

function restore() {
  render(location);
  const { q, strength } = readState();
  box.value = q;
  slider.value = strength;
}

function listen() {
  addEventListener("popstate", restore);
  find("#search").addEventListener("submit", (event) => {
    event.preventDefault();
    go(afresh({ q: box.value.trim() }));
  });
  find("#surprise-me").addEventListener("click", () => {
    go(afresh({ q: box.value.trim(), seed: Math.floor(Math.random() * 1e6) }));
  });
  find("#more").addEventListener("click", () => {
    go(link({ size: Math.min(readState().size + PAGE, MOST) }), { replace: true });
  });
  slider.addEventListener("input", () => render(link({ strength: slider.valueAsNumber })));
  slider.addEventListener("change", () => history.replaceState(null, "", address));
  find("main").addEventListener("click", async (event) => {
    const like = event.target.closest("a.like");
    if (!like || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    await go(like.href);
    find("#heading").focus({ preventScroll: true });
    scrollTo({ top: 0 });
  });
}

function start(description) {
  about = description;
  find("#where").textContent = about.index ?? "";
  find("#surprise-me").hidden = !about.index || about.installed === false;
  if (about.suggests) {
    box.removeAttribute("top");
    box.setAttribute("placeholder", "Search, or describe it");
  }
  listen();
  restore();
}

request("about").then(start, complain);
