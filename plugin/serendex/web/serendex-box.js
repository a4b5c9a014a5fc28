// <serendex-box>: a search box that suggests terms while you type. An ARIA combobox that works in any form.
//
//   <script src="https://search.example.com/serendex-box.js" defer></script>
//   <form action="/results"><serendex-box name="q"></serendex-box></form>
//
// A classic script, not a module, so that it can tell which service it came from.
(() => {
  if (customElements.get("serendex-box")) return;

  const HOME = new URL(".", document.currentScript?.src || location.href).href;
  const MAX_LENGTH = 1000;
  const IME_KEY = 229; // Safari ends the composition before it reports the Enter that confirmed it.

  const sheet = new CSSStyleSheet();
  sheet.replaceSync(`
    :host { display: block; position: relative; }
    :host([hidden]), [hidden] { display: none; }
    input {
      box-sizing: border-box; width: 100%; padding: 0.6em 0.8em; font: inherit;
      color: var(--serendex-text, FieldText); background: var(--serendex-background, Field);
      border: 1px solid var(--serendex-border, GrayText); border-radius: var(--serendex-radius, 0.4em);
    }
    ul {
      position: absolute; z-index: 10; inset: calc(100% + 0.3em) 0 auto; margin: 0; padding: 0.3em;
      list-style: none; text-align: start;
      color: var(--serendex-text, CanvasText); background: var(--serendex-background, Canvas);
      border: 1px solid var(--serendex-border, GrayText); border-radius: var(--serendex-radius, 0.4em);
      box-shadow: 0 0.6em 1.6em rgb(0 0 0 / 0.18);
    }
    li {
      display: grid; grid-template-columns: minmax(0, 1fr) auto; column-gap: 1em; align-items: baseline;
      padding: 0.45em 0.6em; border-radius: calc(var(--serendex-radius, 0.4em) * 0.6); cursor: pointer;
    }
    li:hover, li[aria-selected="true"] { background: var(--serendex-active, rgb(128 128 128 / 0.2)); }
    li[aria-selected="true"] { outline: 2px solid var(--serendex-accent, Highlight); outline-offset: -2px; }
    li > * { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
    small { font-size: 0.78em; opacity: 0.8; }
    [part="description"] { grid-column: 1 / -1; }
    [role="status"] { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); }
  `);

  // Text only ever enters the page as text nodes.
  function element(tag, attributes, ...children) {
    const made = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.append(...children);
    return made;
  }

  class SerendexBox extends HTMLElement {
    static formAssociated = true;
    static observedAttributes = ["value", "label", "placeholder"];

    #internals = this.attachInternals();
    #input = element("input", {
      part: "input", type: "text", role: "combobox", maxlength: MAX_LENGTH, enterkeyhint: "search",
      autocomplete: "off", autocapitalize: "off", spellcheck: "false",
      "aria-label": "Search", "aria-autocomplete": "list", "aria-controls": "list", "aria-expanded": "false",
    });
    #list = element("ul", { part: "list", id: "list", role: "listbox", "aria-label": "Suggestions", hidden: "" });
    #status = element("div", { role: "status" });
    #terms = [];
    #active = -1;
    // Raised by each request and by each closing. A reply is shown only if it still holds the latest ticket.
    #ticket = 0;

    constructor() {
      super();
      const root = this.attachShadow({ mode: "open", delegatesFocus: true });
      root.adoptedStyleSheets = [sheet];
      root.append(this.#input, this.#list, this.#status);
      // Input during composition is not ignored: Android keyboards compose every word.
      this.#input.addEventListener("input", () => this.#typed());
      this.#input.addEventListener("keydown", (event) => this.#pressed(event));
      this.#input.addEventListener("blur", () => this.#close());
      // A press on the list must not blur the input, or the list would be gone before the click.
      this.#list.addEventListener("mousedown", (event) => event.preventDefault());
      this.#internals.setFormValue("");
    }

    get value() {
      return this.#input.value;
    }

    set value(text) {
      this.#input.value = text;
      this.#internals.setFormValue(this.#input.value);
      this.#close();
    }

    attributeChangedCallback(name, _, text) {
      if (name === "value") this.value = text ?? "";
      if (name === "label") this.#input.setAttribute("aria-label", text ?? "Search");
      if (name === "placeholder") this.#input.placeholder = text ?? "";
    }

    formResetCallback() {
      this.value = this.getAttribute("value") ?? "";
    }

    #typed() {
      this.#internals.setFormValue(this.value);
      this.#activate(-1);
      this.#suggest();
    }

    async #suggest() {
      const top = this.getAttribute("top") ?? "6";
      if (!this.value.trim() || top === "0") return this.#close();
      const ticket = ++this.#ticket;
      const url = new URL(this.getAttribute("endpoint") ?? `${HOME}suggest`, location.href);
      const wanted = { q: this.value, top, counts: this.hasAttribute("counts") };
      for (const [name, value] of Object.entries(wanted)) url.searchParams.set(name, value);
      // Suggestions are a help, not a need: without them this is still a search box.
      const reply = await fetch(url).then((response) => response.json()).catch(() => ({}));
      if (ticket === this.#ticket) this.#show(reply.suggestions ?? []);
    }

    #show(suggestions) {
      const chosen = this.#terms[this.#active];
      this.#terms = suggestions.map(({ term }) => term);
      this.#list.replaceChildren(...suggestions.map((suggestion, place) => this.#option(suggestion, place)));
      this.#list.hidden = !suggestions.length;
      this.#input.setAttribute("aria-expanded", String(suggestions.length > 0));
      this.#status.textContent = suggestions.length ? `Suggestions: ${suggestions.length}` : "";
      this.#activate(this.#terms.indexOf(chosen));
    }

    #option({ term, hits, description }, place) {
      const option = element("li", { part: "option", role: "option", id: `option-${place}` });
      option.append(element("span", { part: "term" }, term));
      if (hits != null) {
        option.append(element("small", { part: "hits" }, `${hits.toLocaleString()} ${hits === 1 ? "hit" : "hits"}`));
      }
      if (description) {
        option.append(element("small", { part: "description" }, description));
      }
      option.addEventListener("click", () => this.#submit(term));
      return option;
    }

    #activate(place) {
      this.#active = place;
      [...this.#list.children].forEach((option, at) => option.setAttribute("aria-selected", at === place));
      if (place < 0) return this.#input.removeAttribute("aria-activedescendant");
      this.#input.setAttribute("aria-activedescendant", `option-${place}`);
      this.#list.children[place].scrollIntoView({ block: "nearest" });
    }

    #close() {
      this.#ticket++;
      this.#show([]);
    }

    #pressed(event) {
      if (event.isComposing || event.keyCode === IME_KEY) return;
      const open = this.#terms.length > 0;
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (step && open) {
        // The typed text is one of the stops, so there is always a way back to it.
        const stops = this.#terms.length + 1;
        this.#activate(((this.#active + 1 + step + stops) % stops) - 1);
      } else if (step) {
        this.#suggest();
      } else if (event.key === "Enter") {
        this.#submit(this.#terms[this.#active] ?? this.value);
      } else if (event.key === "Escape") {
        this.#close();
        if (!open) return; // It may be meant for a dialog around the box.
      } else {
        return;
      }
      event.preventDefault();
    }

    #submit(text) {
      this.value = text;
      const options = { detail: { text }, bubbles: true, composed: true, cancelable: true };
      if (this.dispatchEvent(new CustomEvent("serendex-search", options))) this.#internals.form?.requestSubmit();
    }
  }

  customElements.define("serendex-box", SerendexBox);
})();
