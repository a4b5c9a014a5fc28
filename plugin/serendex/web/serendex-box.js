// Suggests terms under a search input while you type, as an ARIA combobox. Without it the input still works.
//
//   <form action="/results"><input name="q" data-serendex="https://search.example/suggest"></form>
//   <script>addEventListener("load", () => import("https://search.example/serendex-box.js"))</script>
//
// The site owns the input, and may replace it, rewrite its attributes or set its value at any time. So one list serves
// whichever marked input has the focus, and events are caught at the window, before the site's own handlers.
(() => {
  const LOADED = Symbol.for("serendex-box");
  if (window[LOADED]) return;
  window[LOADED] = true;

  const MARKED = "input[data-serendex]";
  const ENDPOINT = new URL("suggest", document.currentScript?.src || location.href).href;
  const MAX_LENGTH = 1000; // The service's limit.
  const MAX_PENDING = 4; // A browser opens six connections to a host, and the page may need the others.
  const TIMEOUT_MS = 4000;
  const OUTDATED_MS = 1000; // How long suggestions for earlier text stay open.
  const REFOCUS_MS = 100; // How long a site may take to focus the input that replaces ours.
  const MARGIN = 8; // Pixels between the list and the window's edge.
  const IME_KEY = 229; // Safari ends the composition before it reports the Enter that confirmed it.

  const sheet = new CSSStyleSheet();
  sheet.replaceSync(`
    .serendex-status { position: fixed; top: 0; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); }
    :where(.serendex-list) {
      box-sizing: border-box; inset: auto; width: max-content; margin: 4px 0; padding: 0.3em;
      text-align: start; pointer-events: auto; overscroll-behavior: contain;
      color: var(--serendex-text, CanvasText); background: var(--serendex-background, Canvas);
      border: 1px solid var(--serendex-border, GrayText); border-radius: var(--serendex-radius, 0.4em);
      box-shadow: 0 0.6em 1.6em rgb(0 0 0 / 0.18);
      & > * {
        display: grid; grid-template-columns: minmax(0, 1fr) auto; column-gap: 1em; align-items: baseline;
        padding: 0.45em 0.6em; border-radius: calc(var(--serendex-radius, 0.4em) * 0.6); cursor: pointer;
      }
      & > :hover, & > [aria-selected="true"] { background: var(--serendex-active, rgb(128 128 128 / 0.2)); }
      & > [aria-selected="true"] { outline: 2px solid var(--serendex-accent, Highlight); outline-offset: -2px; }
      & [part="term"] { white-space: normal; overflow-wrap: anywhere; }
      & img { width: 2.2em; height: 2.2em; margin-inline-end: 0.6em; object-fit: contain; vertical-align: middle; }
      & [part="scope"] { font-style: italic; opacity: 0.8; }
      & small { font-size: 0.78em; opacity: 0.8; }
      & [part="description"] {
        grid-column: 1 / -1; contain: inline-size; overflow: hidden; text-overflow: ellipsis; white-space: nowrap;
      }
    }
  `);

  // Text only ever enters the page as text nodes.
  function element(tag, attributes, ...children) {
    const made = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.append(...children);
    return made;
  }

  // A popover is drawn above everything, so no dialog or `overflow` clips it. Ids keep morphdom from reusing these two.
  const list = element("div", {
    id: "serendex-list", class: "serendex-list", part: "list", popover: "manual", role: "listbox", "aria-label": "Suggestions",
  });
  const status = element("div", { id: "serendex-status", class: "serendex-status", role: "status" });
  let input = null; // The marked input that has the focus.
  let root; // Its document or shadow root.
  let typed = ""; // Its value when suggestions were last asked for.
  let justTyped = false;
  let autocompleteSet = false;
  let pending = []; // Requests, the oldest first.
  let shown = { text: "", items: [] }; // Terms, terms within a facet's value, and documents.
  let scope = null; // The chosen `facet` and its `field`, which hold while that has the chosen `term`.
  let active = -1;
  let escaped = false;
  let expiry, frame;

  // Asking

  // Decomposed, so that a Korean syllable starts with its half-composed forms.
  const continues = (text, start) => text.normalize("NFD").startsWith(start.normalize("NFD"));

  async function suggest() {
    const { serendex, top = "6", counts, scopes, documents } = input.dataset;
    const text = (typed = input.value);
    if (!text.trim() || text.length > MAX_LENGTH || top === "0" || input.readOnly) return close();
    if (!continues(text, shown.text) && !continues(shown.text, text)) show([]);
    expiry ??= setTimeout(show, OUTDATED_MS, []);
    abort((earlier, place) => !continues(text, earlier.text) || place >= MAX_PENDING - 1);
    const request = Object.assign(new AbortController(), { text });
    pending.push(request);
    frame ??= requestAnimationFrame(watch);
    const url = new URL(serendex || ENDPOINT, location.href);
    const asked = { q: text, top, counts: counts !== undefined, scopes, documents };
    for (const [name, value] of Object.entries(asked)) if (value !== undefined) url.searchParams.set(name, value);
    const signal = AbortSignal.any([request.signal, AbortSignal.timeout(TIMEOUT_MS)]);
    // Suggestions are optional: a failed request shows none.
    const reply = await fetch(url, { signal }).then((response) => response.json()).catch(() => ({}));
    if (!pending.includes(request)) return;
    abort((_, place) => place <= pending.indexOf(request));
    const [first, ...others] = reply.suggestions ?? [];
    const terms = first ? [first, ...(reply.scopes ?? []), ...others] : [];
    const fitting = terms.filter(({ term }) => input.maxLength < 0 || term.length <= input.maxLength);
    show([...fitting, ...(reply.documents ?? []).map((hit) => ({ term: hit.title, hit }))], text);
  }

  function abort(isOutdated) {
    const outdated = pending.filter(isOutdated);
    pending = pending.filter((request) => !outdated.includes(request));
    for (const request of outdated) request.abort();
  }

  // The list

  const keyOf = ({ term, facet, value, hit } = {}) => JSON.stringify([term, facet, value, hit?.index, hit?.id]);

  /** A document's field as a web address, or null. Another scheme, such as `javascript:`, could run its text. */
  function addressIn(hit, field) {
    const value = [hit.fields[field] ?? field?.split(".").reduce((part, name) => part?.[name], hit.fields)].flat()[0];
    const url = value && URL.canParse(value, location.href) ? new URL(value, location.href) : null;
    return ["http:", "https:"].includes(url?.protocol) ? url.href : null;
  }

  function show(suggestions, text = typed) {
    const chosen = keyOf(shown.items[active]);
    clearTimeout(expiry);
    expiry = text === typed ? null : setTimeout(show, OUTDATED_MS, []);
    shown = { text, items: suggestions };
    list.replaceChildren(...suggestions.map(option));
    status.textContent = suggestions.length ? `Suggestions: ${suggestions.length}` : "";
    draw();
    activate(suggestions.map(keyOf).indexOf(chosen));
  }

  function close() {
    justTyped = false;
    abort(() => true);
    show([]);
  }

  function option({ term, hits, description, facet, value, hit }, place) {
    const made = element("div", { part: "option", role: "option", id: `${list.id}-${place}` });
    const add = (tag, part, ...children) => made.append(element(tag, { part }, ...children));
    const src = hit && addressIn(hit, input.dataset.image);
    const picture = src ? [element("img", { part: "image", src, alt: "" })] : [];
    add("span", "term", ...picture, term, ...(facet ? [element("span", { part: "scope" }, ` in ${value}`)] : []));
    if (hit) made.part.add("document");
    if (hits != null) add("small", "hits", `${hits.toLocaleString()} ${hits === 1 ? "hit" : "hits"}`);
    if (description) add("small", "description", description);
    return made;
  }

  function activate(place) {
    active = place;
    [...list.children].forEach((option, at) => (option.ariaSelected = at === place));
    list.children[place]?.scrollIntoView({ block: "nearest" });
    label(input);
  }

  function draw() {
    if (!shown.items.length && list.matches(":popover-open")) list.hidePopover();
    if (!input.isConnected) return;
    // Not beside the input, where it would upset the site's selectors, but in its dialog, outside which all is inert.
    const home = input.closest("dialog, [role$=dialog], [aria-modal], [popover], main, body") ?? root;
    if (list.parentNode !== home || status.parentNode !== home) home.append(list, status);
    if (!root.adoptedStyleSheets.includes(sheet)) root.adoptedStyleSheets.push(sheet);
    if (!shown.items.length) return;
    list.togglePopover(true);
    place();
  }

  /** Below the input, or above it where it does not fit below and there is more room. As wide as its terms need. */
  function place() {
    const { top, bottom, left, right, width } = input.getBoundingClientRect();
    const { clientWidth, clientHeight } = document.compatMode === "BackCompat" ? document.body : document.documentElement;
    Object.assign(list.style, { minWidth: `${width}px`, maxWidth: `${clientWidth - 2 * MARGIN}px` });
    const spare = clientWidth - list.offsetWidth;
    const start = input.matches(":dir(rtl)")
      ? Math.max(right - list.offsetWidth, Math.min(left, MARGIN))
      : Math.min(left, spare - Math.min(clientWidth - right, MARGIN));
    const above = clientHeight - bottom < Math.min(top, list.scrollHeight);
    list.style.inset = above ? `auto auto ${clientHeight - top}px ${start}px` : `${bottom}px auto auto ${start}px`;
    list.style.maxHeight = `${(above ? top : clientHeight - bottom) - MARGIN}px`;
  }

  // Keeping up with the site

  const labels = new MutationObserver((changes) => changes.forEach(({ target }) => label(target)));

  /** Makes `field` a combobox, and does so again whenever the site changes its attributes. */
  function label(field) {
    if (!field.matches(MARKED)) return;
    const option = field === input ? list.children[active] : null;
    const wanted = {
      "role": "combobox", "aria-autocomplete": "list", "aria-controls": list.id,
      "aria-expanded": String(field === input && shown.items.length > 0), "aria-activedescendant": option?.id ?? null,
      ...(field === input && autocompleteSet && { autocomplete: "off" }),
    };
    for (const [name, value] of Object.entries(wanted)) {
      if (value === null) field.removeAttribute(name);
      else if (field.getAttribute(name) !== value) field.setAttribute(name, value);
    }
    labels.observe(field, { attributes: true });
  }

  /** The browser's own list would cover ours. But it restores text after Back only with autocomplete on. */
  function allowAutocomplete() {
    if (autocompleteSet) input.removeAttribute("autocomplete");
    autocompleteSet = false;
  }

  /** If the site has replaced the input, moves on to the new one. */
  function follow() {
    if (!input || input.isConnected) return;
    input = [...root.querySelectorAll(MARKED)].find(({ id, name }) => id === input.id && name === input.name) ?? input;
    label(input);
  }

  /** Closes a list whose text the site has changed, unless that is its answer to a keystroke, such as upper case. */
  function checkValue() {
    if (input.value !== typed || input.readOnly) (justTyped ? suggest : close)();
  }

  /** Runs each frame while suggestions are open or awaited, since no event tells of a set value or a moved input. */
  function watch() {
    follow();
    if (input && !input.checkVisibility()) leave();
    if (input) checkValue();
    if (input) draw();
    justTyped = false;
    frame = pending.length || shown.items.length ? requestAnimationFrame(watch) : null;
  }

  /** Turns to the element that an event is for. True if that is a marked input. */
  function enter(target) {
    follow();
    if (target === input) return true;
    leave();
    if (!target.matches?.(MARKED) || target.getRootNode().activeElement !== target) return false;
    [input, root] = [target, target.getRootNode()];
    label(input);
    draw();
    return true;
  }

  function leave() {
    if (!input) return;
    close();
    allowAutocomplete();
    for (const added of [list, status]) added.remove();
    input = null;
  }

  // Choosing

  /** As typing does, and unlike setting `value`, this keeps undo, the `change` event and React working. */
  function fill({ term, facet, value }) {
    input.select();
    document.execCommand("insertText", false, term);
    follow();
    input?.focus();
    scope = facet && input ? { field: input, term, facet: `${facet}:${value}` } : null;
  }

  const chosenFacet = () => (scope?.field.value === scope?.term ? (scope?.facet ?? null) : null);

  /** True if the choice is a document that has been dealt with, by the site or by following its link. */
  function visit({ hit }) {
    if (!hit) return false;
    const [field, address] = [input, addressIn(hit, input.dataset.link)];
    const options = { detail: hit, bubbles: true, composed: true, cancelable: true };
    close();
    if (!field.dispatchEvent(new CustomEvent("serendex-document", options))) return true;
    if (address) location.assign(address);
    return Boolean(address);
  }

  /** A click does what Enter does: the site's key handlers run, and then the form's default button, if it has one. */
  async function choose(item) {
    if (visit(item)) return;
    fill(item);
    if (input) close();
    await new Promise((resume) => setTimeout(resume)); // A framework renders the new text, and its handlers with it.
    follow();
    input?.blur(); // Fires `change`.
    follow();
    input?.focus();
    const field = input;
    if (!field) return;
    const key = { key: "Enter", code: "Enter", keyCode: 13, which: 13, bubbles: true, composed: true, cancelable: true };
    const send = (type) => field.dispatchEvent(new KeyboardEvent(type, key));
    if (send("keydown") && send("keypress")) {
      const button = [...(field.form?.elements ?? [])].find(({ type }) => type === "submit");
      if (button) button.click();
      else field.form?.requestSubmit();
    }
    send("keyup");
  }

  function pressed(event) {
    if (event.isComposing || event.keyCode === IME_KEY) return;
    checkValue();
    const stops = shown.items.length + 1; // The typed text is one of them, so there is a way back to it.
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    escaped = event.key === "Escape" && stops > 1;
    if (event.key === "Enter") {
      const item = shown.items[active];
      if (item && visit(item)) {
        event.stopImmediatePropagation(); // The site's own handlers would search.
        return event.preventDefault();
      }
      if (item) fill(item);
      if (!input) return;
      close();
      allowAutocomplete();
      const options = { detail: { text: input.value, facet: chosenFacet() }, bubbles: true, composed: true, cancelable: true };
      if (!input.dispatchEvent(new CustomEvent("serendex-search", options))) event.preventDefault();
    } else if (step || event.key === "Escape") {
      if (!step) close();
      else if (stops > 1) activate(((active + 1 + step + stops) % stops) - 1);
      else suggest();
      if (step || stops > 1) event.preventDefault();
      if (stops > 1) event.stopImmediatePropagation(); // A dialog or menu around the box must not act on it too.
    }
  }

  const listen = (type, handle) => addEventListener(type, (event) => handle(event, event.composedPath()[0]), true);
  listen("focusin", (_, target) => enter(target));
  // Not at once: Radix takes the focus if nodes are removed while it is between two elements.
  listen("focusout", () => setTimeout(() => (follow(), input?.matches(":focus") || leave()), REFOCUS_MS));
  listen("keydown", (event, target) => enter(target) && pressed(event));
  listen("keyup", (event) => event.key === "Escape" && input && escaped && event.stopImmediatePropagation());
  // Input during composition is not ignored: Android keyboards compose every word.
  listen("input", (_, target) => {
    if (!target.matches?.(MARKED) || !enter(target)) return;
    autocompleteSet ||= !input.autocomplete;
    scope = null;
    activate(-1);
    suggest();
    justTyped = true;
  });
  listen("formdata", (event, form) => form === scope?.field.form && chosenFacet() && event.formData.append("facet", scope.facet));
  // The site is not told of a press on the list, which it would take for one outside its dialog or menu.
  for (const type of ["pointerdown", "pointerup", "touchstart", "touchend", "mousedown", "mouseup", "click"]) {
    listen(type, (event) => {
      if (!event.composedPath().includes(list)) return;
      event.stopImmediatePropagation();
      if (type === "mousedown") event.preventDefault(); // The input keeps the focus.
      const item = shown.items[[...list.children].findIndex((option) => event.composedPath().includes(option))];
      if (type === "click" && item) choose(item);
    });
  }

  function start() {
    document.querySelectorAll(MARKED).forEach(label);
    const focused = document.activeElement;
    if (focused && enter(focused) && input.value !== input.defaultValue) suggest();
  }
  start();
  addEventListener("DOMContentLoaded", start);
})();
