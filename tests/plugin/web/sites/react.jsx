// An input in the view that `data-view` names. Searches use React's state, not the input's value.

import * as Dialog from "@radix-ui/react-dialog";
import * as Popover from "@radix-ui/react-popover";
import { useState } from "react";
import { createRoot } from "react-dom/client";

window.searched = [];

function Search({ remounted, keys }) {
  const [text, setText] = useState("");
  const bound = { "value": text, "onChange": (event) => setText(event.target.value), "data-serendex": endpoint };
  if (keys) return <input {...bound} value={undefined} onKeyDown={(event) => event.key === "Enter" && searched.push(text)} />;
  const submit = (event) => {
    event.preventDefault();
    searched.push(text);
  };
  return (
    <form onSubmit={submit}>
      <input key={remounted ? text : "same"} autoFocus={remounted} {...bound} />
      <button>Go</button>
    </form>
  );
}

const centred = { position: "fixed", top: "30%", left: "50%", transform: "translate(-50%)", overflow: "hidden" };
const views = {
  form: <Search />,
  keys: <Search keys />,
  remounted: <Search remounted />,
  dialog: (
    <Dialog.Root>
      <Dialog.Trigger id="opener">Search</Dialog.Trigger>
      <Dialog.Portal>
        <Dialog.Overlay style={{ position: "fixed", inset: 0, background: "#0004" }} />
        <Dialog.Content style={centred} aria-describedby={undefined}>
          <Dialog.Title>Search the shop</Dialog.Title>
          <Search />
        </Dialog.Content>
      </Dialog.Portal>
    </Dialog.Root>
  ),
  popover: (
    <Popover.Root>
      <Popover.Trigger id="opener">Search</Popover.Trigger>
      <Popover.Portal>
        <Popover.Content>
          <Search />
        </Popover.Content>
      </Popover.Portal>
    </Popover.Root>
  ),
};

const app = document.querySelector("#app");
createRoot(app).render(views[app.dataset.view]);
