// The search page. Its whole state is the URL: every action changes that, and `render` draws what it says.

import { drawHits, keyOf, nameOf } from "./hits.js";

const PAGE = 10;
const DISCOVERED = 12;
const SCOPES = 2;
const MAX_SIZE = 100; // The service's limits.
const MAX_QUERY = 1000;
const MAX_ID = 512;
const MAX_REPLIES = 200;
const SLOW_MS = 300; // A shorter wait passes unnoticed.
const TIMEOUT_MS = 15_000;
const RETRY_MS = 3000;
const NO_MODEL = "No surprise model is installed on this index";

const find = (selector) => document.querySelector(selector);
const box = find("#box");
const slider = find("#strength");
const replies = new Map();
let about = {};
// Ahead of the address bar until a view is drawn, and during a drag: browsers limit how often it may change.
let address = new URL(location);
let drawn = null; // The subject of the view on screen.
let opened = {}; // For each list, the keys of the hits whose whole text is shown. Kept in the history, with the place.
let latest = 0; // The number of the latest call of `render`.
let timer;

function readState(url = address) {
  const given = new URL(url, location).searchParams;
  const number = (name, least, most, otherwise) => {
    const value = Number.parseFloat(given.get(name));
    return Number.isFinite(value) ? Math.min(Math.max(value, least), most) : otherwise;
  };
  const count = (name) => Math.floor(number(name, 1, MAX_SIZE, 0)) || null;
  return {
    q: given.get("q") ?? "",
    rescue: given.get("rescue") !== "false",
    facet: given.get("facet") || null,
    like: given.get("like") || null,
    within: given.get("within") || null,
    seed: given.has("seed") ? Math.floor(number("seed", 0, 1e9, 0)) : null,
    strength: number("strength", Number(slider.min), Number(slider.max), about.strength),
    size: count("size"),
    plain: count("plain"), // The plain list's size, where it differs.
  };
}

function link(changes) {
  const usual = { q: "", rescue: true, strength: about.strength };
  const state = Object.entries({ ...readState(), ...changes });
  const query = new URLSearchParams(state.filter(([name, value]) => value !== null && value !== usual[name]));
  return query.size ? `?${query}` : location.pathname;
}

const afresh = (changes) => link({
  rescue: true, facet: null, like: null, within: null, seed: null, size: null, plain: null, ...changes,
});
const keepPlace = () => history.replaceState({ top: scrollY, opened }, "", address);

/** What a view is about, whatever its order and length. */
function subjectOf(url) {
  const { q, rescue, facet, like, within, seed } = readState(url);
  return JSON.stringify([q, rescue, facet, like, within, seed]);
}

function go(url) {
  keepPlace();
  history[subjectOf(url) === subjectOf(address) ? "replaceState" : "pushState"](null, "", url);
  opened = {};
  replies.clear();
  return render(url, 0);
}

/** Replies are kept, so that the slider asks once for each of its stops and never again for the plain list. */
function get(route, parameters = {}) {
  const url = `${route}?${new URLSearchParams(parameters)}`;
  if (replies.size > MAX_REPLIES) replies.clear();
  if (!replies.has(url)) {
    const reply = request(url);
    replies.set(url, reply);
    reply.catch(() => replies.delete(url));
  }
  return replies.get(url);
}

async function request(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => null);
  const body = await response?.json().catch(() => null);
  if (response?.ok && body) return body;
  throw Object.assign(new Error(body?.detail ?? "the service does not answer"), { status: body ? response.status : 503 });
}

// Each view fetches what it needs and returns a function that draws it, so that a late one can be dropped.

async function comparison({ q, rescue, facet, like, within, strength, size, plain: plainSize }) {
  const [route, subject] = like === null
    ? ["search", { q, rescue, ...(facet && { facet }) }]
    : ["similar", { id: like, ...(within && { within }) }];
  const ask = (strength, size, explain) => get(route, { ...subject, strength, size: size ?? PAGE, explain });
  const compared = about.installed !== false;
  // On a phone the plain list can be shown shorter than the other, but they are compared at the same length.
  const longest = Math.max(size ?? PAGE, plainSize ?? 0);
  const [plain, boosted] = await Promise.all([compared && ask(0, longest, false), ask(strength, size, true)]);
  return () => {
    const query = boosted.rescue?.terms.join(", ") ?? q;
    const results = `${boosted.rescue ? "Showing results" : "Results"} for “${query}”${scopeOf(facet)}`;
    const heading = like === null ? results : `More like “${nameOf(boosted.origin, about)}”`;
    const nothing = like === null ? "Nothing found. Try other words." : "Nothing is like it.";
    if (!boosted.hits.length) return showOnly(heading, nothing);
    // A search says which hits it lifted. Where the whole order changes, hits are compared with the plain ones.
    const before = like !== null || strength < 0 ? plain.hits : undefined;
    showOnly(heading, summaryOf(boosted, before), "#compared", ...(compared ? ["#dial", "#plain", "#boosted h3"] : []));
    const meant = boosted.did_you_mean;
    find("#instead").hidden = !(meant || boosted.rescue);
    find("#instead").href = afresh({ facet, ...(meant ? { q: meant } : { rescue: false }) });
    find("#instead").textContent = meant ? `Did you mean “${meant}”?` : `Search instead for “${q}”`;
    find("#plain-title").textContent = like === null ? "Plain search" : "Nearest";
    find("#boosted-title").textContent = strength < 0 ? "Ordinary first" : "With surprise";
    find("#strength-shown").textContent = `strength ${strength}`;
    if (compared) draw("#plain", { ...plain, hits: plain.hits.slice(0, plainSize ?? size ?? PAGE) }, { query });
    draw("#boosted", boosted, { query, plain: before, marksNear: boosted.with_all_words > 0 });
  };
}

const scopeOf = (facet) => (facet ? ` in ${facet.slice(facet.indexOf(":") + 1)}` : "");

function summaryOf({ total, exact, hits, all_words, with_all_words, missing, rescue }, before = hits) {
  const partly = with_all_words ? `, ${with_all_words.toLocaleString()} with all the words` : " with only some of the words";
  const lifted = hits.filter((hit) => hit.lifted).length;
  const usual = before.slice(0, hits.length).map(keyOf);
  const entered = hits.filter((hit) => !usual.includes(keyOf(hit))).length;
  return [
    `${total.toLocaleString()}${exact ? "" : "+"} ${total === 1 ? "hit" : "hits"}`,
    all_words === false && rescue?.kind !== "terms" ? partly : "",
    lifted ? `, ${lifted} lifted for surprise` : "",
    entered ? `, ${entered} new in the top ${hits.length}` : "",
    missing?.length && rescue?.kind !== "terms" ? `. Nothing has “${missing.join("”, “")}”` : "",
    hits.length === MAX_SIZE && total > MAX_SIZE ? `. The first ${MAX_SIZE} are shown.` : "",
    about.installed === false ? `. ${NO_MODEL}, so they are in the plain order.` : "",
  ].join("");
}

async function discovery({ q, rescue, facet, seed, size }) {
  const chosen = { ...(facet && { facet }), ...(seed !== null && { seed }) };
  const found = await get("discover", { q, rescue, size: size ?? DISCOVERED, explain: true, ...chosen });
  return () => {
    const heading = q ? `Surprises among “${q}”` : "Things you would not have searched for";
    const last = found.hits.length ? "These are all the surprises here." : "Nothing surprising here.";
    showOnly(heading + scopeOf(facet), found.more ? "Press “Surprise me” for another handful." : last, "#discovered");
    draw("#discovered", found, { query: q });
  };
}

function welcome({ q }) {
  if (about.index) return () => showOnly(`Search ${about.index}`, `${NO_MODEL}, so there are no surprises to show.`);
  const advice = "Start the service with --index to search for it too.";
  if (!about.suggests) return () => showOnly("Nothing to search", "Start the service with --index or --terms.");
  return () => (q ? showOnly(`“${q}”`, advice) : showOnly("Describe a thing", "Its name is suggested as you type."));
}

async function view() {
  // Asked again while the index has no model or is out of reach, since both can change.
  if (!about.installed) describe(await request("about"));
  const state = readState();
  slider.value = state.strength;
  if (state.q.length > MAX_QUERY) throw new Error(`this search is too long; keep it to ${MAX_QUERY} characters`);
  if (!about.index) return welcome(state);
  if (state.like !== null || (state.q.trim() && state.seed === null)) return comparison(state);
  return about.installed === false ? welcome(state) : discovery(state);
}

function describe(description) {
  about = description;
  find("#where").textContent = about.index ?? "";
  find("#surprise-me").hidden = !about.index || about.installed === false;
  if (!about.suggests) return;
  delete box.dataset.top;
  if (about.facets.length) box.dataset.scopes = SCOPES;
  box.placeholder = "Search, or describe it";
}

function draw(section, { hits, total, more = hits.length < total }, options) {
  const likeLink = (hit) => afresh({ like: hit.id, within: hit.index === about.index ? null : hit.index });
  opened[section] ??= new Set();
  drawHits(find(`${section} .hits`), hits, { about, likeLink, opened: opened[section], toggled: keepPlace, ...options });
  find(`${section} .more`).hidden = !more || hits.length >= MAX_SIZE;
}

function showOnly(heading, summary, ...parts) {
  find("#heading").textContent = heading;
  find("#summary").textContent = summary;
  find("#lead").hidden = !heading;
  find("#everywhere").hidden = !readState().facet;
  find("#everywhere").href = link({ facet: null });
  for (const part of ["#dial", "#compared", "#plain", "#boosted h3", "#discovered", "#instead", "#notice"]) {
    find(part).hidden = !parts.includes(part);
  }
}

function complain({ message, status }, top) {
  const { like } = readState();
  const missing = like !== null && (status === 404 || like.length > MAX_ID);
  const text = missing ? `there is no document with the id “${like}”; it may have been removed` : message;
  find("#notice").hidden = false;
  find("#notice span").textContent = `${text[0].toUpperCase()}${text.slice(1)}.`;
  find("#retry").hidden = !(status >= 500);
  find("#retry").onclick = () => render(address, top);
  if (status === 503) timer = setTimeout(find("#retry").onclick, RETRY_MS * (1 + Math.random()));
}

/** Draws the view that `url` names, and then scrolls to `top` if that is given. */
async function render(url, top) {
  address = new URL(url, location);
  const { q } = readState();
  const subject = subjectOf(address);
  const mine = ++latest;
  document.title = q ? `${q} – Serendex` : "Serendex";
  find("main").ariaBusy = true;
  clearTimeout(timer);
  timer = setTimeout(() => (find("#working").textContent = "Searching…"), SLOW_MS);
  const outcome = await view().catch((error) => error);
  if (mine !== latest) return;
  clearTimeout(timer);
  find("#working").textContent = "";
  find("main").ariaBusy = false;
  if (outcome instanceof Error) {
    // Where only more of the same view, or another order, was asked for, what is on screen still holds.
    if (subject !== drawn) {
      showOnly("", "", "#notice");
      drawn = null;
    }
    return complain(outcome, top);
  }
  outcome();
  drawn = subject;
  if (top !== undefined) scrollTo({ top });
}

function restore() {
  opened = history.state?.opened ?? {};
  render(location, history.state?.top ?? 0);
  box.value = readState().q;
}

async function showMore(section) {
  const length = (id) => find(`#${id} .hits`).children.length;
  const longer = Math.min(length(section) + (section === "discovered" ? DISCOVERED : PAGE), MAX_SIZE);
  const stacked = section !== "discovered" && find("#plain .more").checkVisibility();
  const sizes = { size: longer, plain: stacked ? length("plain") : null };
  await render(link(section === "plain" ? { plain: longer } : sizes));
  keepPlace();
}

// The browser would restore the place before the hits are there, and so fall short of it.
history.scrollRestoration = "manual";
addEventListener("popstate", restore);
let scrolling;
addEventListener("scroll", () => {
  clearTimeout(scrolling);
  scrolling = setTimeout(() => drawn && find("main").ariaBusy === "false" && keepPlace(), 100);
});
addEventListener("beforeunload", () => drawn && keepPlace());
find("#search").addEventListener("submit", (event) => {
  event.preventDefault();
  go(afresh({ q: box.value.trim(), facet: new FormData(event.target).get("facet") }));
});
find("#surprise-me").addEventListener("click", () => {
  go(afresh({ q: box.value.trim(), seed: Math.floor(Math.random() * 1e6) }));
});
slider.addEventListener("input", () => render(link({ strength: slider.valueAsNumber })));
slider.addEventListener("change", keepPlace);
find("main").addEventListener("click", async (event) => {
  if (event.target.matches(".more")) return showMore(event.target.parentElement.id);
  if (!event.target.matches("a") || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  await go(event.target.href);
  find("#heading").focus({ preventScroll: true });
});
restore();
