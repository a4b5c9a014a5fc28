// A bound input inside a shadow root.

import { html, LitElement } from "lit";

window.searched = [];

class ShopSearch extends LitElement {
  static properties = { text: { state: true } };

  submit(event) {
    event.preventDefault();
    searched.push(this.text);
  }

  render() {
    return html`<form @submit=${this.submit}>
      <input data-serendex=${endpoint} .value=${this.text ?? ""} @input=${(event) => (this.text = event.target.value)}>
    </form>`;
  }
}

customElements.define("shop-search", ShopSearch);
document.querySelector("#app").append(new ShopSearch());
