// Suggests terms under a search input while you type, as an ARIA combobox. Without it the input still works.
//
//   <form action="/results"><input name="q" data-serendex="https://search.example/suggest"></form>
//   <script>addEventListener("load", () => import("https://search.example/serendex-box.js"))</script>
//
// It also defines <serendex-box>, an element that brings its own input.
(() => {
  if (customElements.get("serendex-box")) return;

  const ENDPOINT = new URL("suggest", document.currentScript?.src || location.href).href;
  const MAX_LENGTH = 1000; // The service's limit.
  const MAX_PENDING = 4; // A browser opens six connections to a host, and the page may need the others.
  const TIMEOUT_MS = 4000;
  const OUTDATED_MS = 1000; // How long suggestions for earlier text stay open.
  const IME_KEY = 229; // Safari ends the composition before it reports the Enter that confirmed it.

  const sheet = new CSSStyleSheet();
  sheet.replaceSync(`
    :host(serendex-box:not([hidden])) { display: block; }
    :host(serendex-box) input {
      box-sizing: border-box; width: 100%; padding: 0.6em 0.8em; font: inherit;
      color: var(--serendex-text, FieldText); background: var(--serendex-background, Field);
      border: 1px solid var(--serendex-border, GrayText); border-radius: var(--serendex-radius, 0.4em);
    }
    .serendex-status { position: fixed; top: 0; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); }
    :where(.serendex-list) {
      box-sizing: border-box; inset: auto; margin: 4px 0; padding: 0.3em; text-align: start;
      color: var(--serendex-text, CanvasText); background: var(--serendex-background, Canvas);
      border: 1px solid var(--serendex-border, GrayText); border-radius: var(--serendex-radius, 0.4em);
      box-shadow: 0 0.6em 1.6em rgb(0 0 0 / 0.18);
      & > * {
        display: grid; grid-template-columns: minmax(0, 1fr) auto; column-gap: 1em; align-items: baseline;
        padding: 0.45em 0.6em; border-radius: calc(var(--serendex-radius, 0.4em) * 0.6); cursor: pointer;
      }
      & > :hover, & > [aria-selected="true"] { background: var(--serendex-active, rgb(128 128 128 / 0.2)); }
      & > [aria-selected="true"] { outline: 2px solid var(--serendex-accent, Highlight); outline-offset: -2px; }
      & > * > * { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
      & small { font-size: 0.78em; opacity: 0.8; }
      & [part="description"] { grid-column: 1 / -1; }
    }
  `);

  // Text only ever enters the page as text nodes.
  function element(tag, attributes, ...children) {
    const made = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.append(...children);
    return made;
  }

  // Decomposed, so that a Korean syllable starts with its half-composed forms.
  const continues = (text, start) => text.normalize("NFD").startsWith(start.normalize("NFD"));
  const enhanced = new WeakSet();
  let lists = 0;

  /** Adds the list to `input`. `control` is what the form sees, and `setting` reads an option by name. */
  function enhance(input, control, setting) {
    const root = input.getRootNode();
    const id = `serendex-list-${++lists}`;
    // A popover is drawn above everything, so no dialog or `overflow` clips it.
    const list = element("div", { id, class: "serendex-list", part: "list", popover: "manual", role: "listbox" });
    const status = element("div", { class: "serendex-status", role: "status" });
    let pending = []; // Requests, the oldest first.
    let shown = { text: "", terms: [] };
    let active = -1;
    let expiry;

    async function suggest() {
      const text = input.value;
      const top = setting("top") ?? "6";
      if (!text.trim() || text.length > MAX_LENGTH || top === "0") return close();
      if (!continues(text, shown.text) && !continues(shown.text, text)) show([]);
      expiry ??= setTimeout(show, OUTDATED_MS, []);
      abort((earlier, place) => !continues(text, earlier.text) || place >= MAX_PENDING - 1);
      const request = Object.assign(new AbortController(), { text });
      pending.push(request);
      const url = new URL(setting("endpoint") || ENDPOINT, location.href);
      const wanted = { q: text, top, counts: setting("counts") !== null };
      for (const [name, value] of Object.entries(wanted)) url.searchParams.set(name, value);
      const signal = AbortSignal.any([request.signal, AbortSignal.timeout(TIMEOUT_MS)]);
      // Suggestions are optional: a failed request shows none.
      const reply = await fetch(url, { signal }).then((response) => response.json()).catch(() => ({}));
      if (!pending.includes(request)) return;
      abort((_, place) => place <= pending.indexOf(request));
      show(reply.suggestions ?? [], text);
    }

    function abort(isOutdated) {
      const outdated = pending.filter(isOutdated);
      pending = pending.filter((request) => !outdated.includes(request));
      for (const request of outdated) request.abort();
    }

    function show(suggestions, text = input.value) {
      const chosen = shown.terms[active];
      const open = suggestions.length > 0;
      clearTimeout(expiry);
      expiry = text === input.value ? null : setTimeout(show, OUTDATED_MS, []);
      shown = { text, terms: suggestions.map(({ term }) => term) };
      list.replaceChildren(...suggestions.map(option));
      if (open && !list.isConnected) attach();
      if (list.isConnected) list.togglePopover(open);
      for (const type of ["scroll", "resize"]) (open ? addEventListener : removeEventListener)(type, place, true);
      if (open) place();
      input.ariaExpanded = open;
      status.textContent = open ? `Suggestions: ${suggestions.length}` : "";
      activate(shown.terms.indexOf(chosen));
    }

    function close() {
      abort(() => true);
      show([]);
    }

    function option({ term, hits, description }, place) {
      const made = element("div", { part: "option", role: "option", id: `${id}-${place}` });
      const add = (tag, part, text) => made.append(element(tag, { part }, text));
      add("span", "term", term);
      if (hits != null) add("small", "hits", `${hits.toLocaleString()} ${hits === 1 ? "hit" : "hits"}`);
      if (description) add("small", "description", description);
      made.addEventListener("click", () => {
        const allowed = search(term);
        input.blur(); // Fires `change`.
        input.focus();
        if (allowed) submit();
      });
      return made;
    }

    /** Below the input, or above it where it does not fit below and there is more room. */
    function place() {
      const { top, bottom, left, width } = input.getBoundingClientRect();
      const height = document.documentElement.clientHeight;
      const above = height - bottom < Math.min(top, list.scrollHeight);
      list.style.inset = above ? `auto auto ${height - top}px ${left}px` : `${bottom}px auto auto ${left}px`;
      list.style.width = `${width}px`;
      list.style.maxHeight = `${(above ? top : height - bottom) - 8}px`;
    }

    function activate(place) {
      active = place;
      [...list.children].forEach((option, at) => (option.ariaSelected = at === place));
      if (place < 0) return input.removeAttribute("aria-activedescendant");
      input.setAttribute("aria-activedescendant", `${id}-${place}`);
      list.children[place].scrollIntoView({ block: "nearest" });
    }

    /** Puts `text` in the input and announces the search. False if the page cancels it. */
    function search(text) {
      if (text !== input.value) {
        // As typing does, and unlike setting `value`, this keeps undo, the `change` event and React working.
        input.select();
        document.execCommand("insertText", false, text);
      }
      close();
      const options = { detail: { text }, bubbles: true, composed: true, cancelable: true };
      return control.dispatchEvent(new CustomEvent("serendex-search", options));
    }

    /** As Enter does in any input: through the form's default button, if it has one. */
    function submit() {
      const button = [...(control.form?.elements ?? [])].find(({ type }) => type === "submit");
      if (button) button.click();
      else control.form?.requestSubmit();
    }

    function pressed(event) {
      if (event.isComposing || event.keyCode === IME_KEY) return;
      const stops = shown.terms.length + 1; // The typed text is one of them, so there is a way back to it.
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (step && stops > 1) {
        activate(((active + 1 + step + stops) % stops) - 1);
      } else if (step) {
        suggest();
      } else if (event.key === "Enter") {
        // The browser itself submits the form of an ordinary input.
        if (search(shown.terms[active] ?? input.value)) return control === input || submit();
      } else if (event.key === "Escape") {
        close();
        if (stops === 1) return; // It may be meant for a dialog around the box.
      } else {
        return;
      }
      event.preventDefault();
    }

    // Not beside the input, where it would upset the site's selectors.
    const attach = () => (input.closest("dialog, [popover], main, body") ?? root).append(list, status);
    const focused = () => root.activeElement === input;

    enhanced.add(input);
    list.ariaLabel = "Suggestions";
    if (!root.adoptedStyleSheets.includes(sheet)) root.adoptedStyleSheets.push(sheet);
    Object.assign(input, { role: "combobox", ariaAutoComplete: "list", ariaExpanded: false });
    input.setAttribute("aria-controls", id);
    // Input during composition is not ignored: Android keyboards compose every word.
    input.addEventListener("input", () => {
      activate(-1);
      if (focused()) suggest();
    });
    input.addEventListener("keydown", pressed);
    input.addEventListener("focus", attach);
    input.addEventListener("blur", () => {
      close();
      for (const added of [list, status]) added.remove();
    });
    // A press on the list must not blur the input, or the list would be gone before the click.
    list.addEventListener("mousedown", (event) => event.preventDefault());
    // The browser's own list would cover ours. But it restores text after Back only with autocomplete on.
    if (!input.autocomplete) {
      input.addEventListener("input", () => (input.autocomplete = "off"));
      const allow = () => input.removeAttribute("autocomplete");
      for (const type of ["blur", "serendex-search"]) input.addEventListener(type, allow);
    }
    if (focused()) attach();
    if (focused() && input.value !== input.defaultValue) suggest();
    return close;
  }

  function enhanceMarked(input) {
    if (!input.matches?.("input[data-serendex]") || enhanced.has(input)) return;
    enhance(input, input, (name) => input.dataset[name === "endpoint" ? "serendex" : name] ?? null);
  }

  const enhanceAll = () => document.querySelectorAll("input[data-serendex]").forEach(enhanceMarked);
  enhanceAll();
  addEventListener("DOMContentLoaded", enhanceAll);
  addEventListener("focusin", (event) => enhanceMarked(event.composedPath()[0])); // For inputs added later.

  /** The form cannot see an input in a shadow root, so the element passes its state in and out. */
  class SerendexBox extends HTMLElement {
    static formAssociated = true;
    static observedAttributes = ["value", "label", "placeholder", "required"];

    #internals = this.attachInternals();
    #input = element("input", {
      part: "input", maxlength: MAX_LENGTH, enterkeyhint: "search", "aria-label": "Search",
      autocomplete: "off", autocapitalize: "off", spellcheck: "false",
    });
    #close;

    constructor() {
      super();
      this.attachShadow({ mode: "open", delegatesFocus: true }).append(this.#input);
      this.#close = enhance(this.#input, this, (name) => this.getAttribute(name));
      this.#input.addEventListener("input", () => this.#report());
      this.#input.addEventListener("change", () => this.dispatchEvent(new Event("change", { bubbles: true })));
      // A site's shortcuts cannot tell that this is a text field, and would take the key.
      const keep = (event) => event.key?.length === 1 && !event.ctrlKey && !event.metaKey && event.stopPropagation();
      for (const type of ["keydown", "keypress"]) this.addEventListener(type, keep);
    }

    connectedCallback() {
      for (const name of ["value", "required", "disabled"].filter((name) => Object.hasOwn(this, name))) {
        const early = this[name]; // Set before this script ran, it hides the class's own property.
        delete this[name];
        this[name] = early;
      }
      if (!this.hasAttribute("label")) this.#input.ariaLabel = this.#internals.labels[0]?.textContent.trim() || "Search";
      this.#report();
    }

    get form() { return this.#internals.form; }
    get required() { return this.hasAttribute("required"); }
    set required(on) { this.toggleAttribute("required", on); }
    get disabled() { return this.hasAttribute("disabled"); }
    set disabled(on) { this.toggleAttribute("disabled", on); }
    get value() { return this.#input.value; }
    set value(text) {
      this.#input.value = text;
      this.#report();
      this.#close();
    }

    attributeChangedCallback(name, _, text) {
      if (name === "value") this.#input.value = text ?? "";
      if (name === "label") this.#input.ariaLabel = text ?? "Search";
      if (name === "placeholder") this.#input.placeholder = text ?? "";
      if (name === "required") this.#input.required = text !== null;
      this.#report();
    }

    formDisabledCallback(disabled) { this.#input.disabled = disabled; }
    formResetCallback() { this.value = this.getAttribute("value") ?? ""; }
    formStateRestoreCallback(text) { this.value = text; }

    #report() {
      const { value, validity, validationMessage } = this.#input;
      this.#internals.setFormValue(value);
      this.#internals.setValidity(validationMessage ? validity : {}, validationMessage, this.#input);
    }
  }

  customElements.define("serendex-box", SerendexBox);
})();
