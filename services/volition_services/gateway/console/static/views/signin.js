import { apiKey } from "../api.js";
import { field, input } from "../dialogs.js";
import { h } from "../dom.js";
import { code, problem } from "../marks.js";

/** `refusal` says what was wrong with the last key, if there was one. */
export function signInView(refusal, begin) {
  apiKey.forget();
  const key = input({ type: "password", pattern: "\\s*[!-~]*\\s*", title: "A key has no spaces or accents." });
  const onsubmit = (event) => {
    event.preventDefault();
    apiKey.set(key.value.trim());
    begin();
  };
  return h("form.card.signin", { onsubmit },
    h("h1", "Sign in"),
    h("p.muted", "This server needs an API key. Make one with ", code("volition keys create"), "."),
    field("API key", key, "It is kept until this tab closes."),
    refusal && problem({ message: refusal }),
    h("button.button.primary", "Sign in"));
}
