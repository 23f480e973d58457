// A person's answers about an action.

import { parseJson, path, post } from "../api.js";
import { field, form, input, notify } from "../dialogs.js";
import { h } from "../dom.js";
import { typed } from "./values.js";

async function answer({ agent, key }, body) {
  return (await post(path`agents/${agent}/approvals/${key}`, body)).summary;
}

export async function approve(action, click) {
  // The next card moves up under the pointer, and a double click must not approve that too.
  if (click.detail > 1) return;
  try {
    notify(await answer(action, { approve: true }));
  } catch (error) {
    notify(error.message, "bad");
  }
}

/** Text is edited as text, and anything else as JSON, so that an edit keeps an argument's type. */
function editor(name, given) {
  const isText = typeof given === "string";
  const control = h("textarea", { spellcheck: "false" });
  control.value = isText ? given : JSON.stringify(given, null, 2);
  const shown = control.value;
  control.rows = Math.min(shown.split("\n").length + Math.floor(shown.length / 60), 8);
  function edits() {
    if (control.value === shown) return [];
    try {
      return [[name, isText ? control.value : parseJson(control.value)]];
    } catch {
      throw new Error(`${name} is not valid JSON.`);
    }
  }
  return { edits, element: field(name, control, !isText && "As JSON.") };
}

export function editForm(action) {
  const editors = Object.entries(action.args).map((entry) => editor(...entry));
  const note = input();
  form(`Edit ${action.action}`, [editors.map((it) => it.element), field("Note", note, "Optional.")], "Approve with edits", () =>
    answer(action, {
      approve: true,
      edits: Object.fromEntries(editors.flatMap((it) => it.edits())),
      note: note.value || null,
    }));
}

export function rejectForm(action) {
  const note = input();
  form(`Reject ${action.action}`, field("Note", note, "Optional. The step fails, and the agent tries its next plan."), "Reject", () =>
    answer(action, { approve: false, note: note.value || null }));
}

export function resolveForm({ agent, key, action }, ok) {
  const detail = input();
  const asked = ok ? field("Result", detail, "Optional: text or JSON, for the plan's later steps.") : field("Error", detail, "Optional. The step fails, and the agent tries its next plan.");
  form(`${action} ${ok ? "worked" : "failed"}`, asked, "Resolve", async () => {
    const said = detail.value && (ok ? { result: typed(detail.value) } : { error: detail.value });
    return (await post(path`agents/${agent}/actions/${key}/resolve`, { ok, ...said })).summary;
  });
}
