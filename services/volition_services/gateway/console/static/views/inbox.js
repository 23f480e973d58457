// What waits for a person: approvals, and actions whose outcome is unknown.

import { needing } from "../api.js";
import { h } from "../dom.js";
import { approve, editForm, rejectForm, resolveForm } from "../forms/answers.js";
import { cards, listing } from "../listing.js";
import { ago, code, emblem, muted, pairs } from "../marks.js";
import { whyButton } from "../panels/why.js";

function card(action, type, buttons) {
  const button = ([label, answer], index) =>
    h(index ? "button.button" : "button.button.primary",
      { ...needing("approve"), onclick: (click) => answer(action, click) }, label);
  return h("article.card.request", { "aria-label": `${action.action} ${action.subject ?? ""}`.trim() },
    emblem(type),
    h("div.lines",
      h("div.line", h("h3", action.action), code(action.subject)),
      muted(h("a", { href: `#/agents/${action.agent}` }, action.agent), ` · goal ${action.goal} · plan ${action.plan} · `,
        ago(action.since), action.status === "approval" && action.due && [" · expires ", ago(action.due)]),
      action.status === "unknown" && muted("It may or may not have happened, and is not repeated. Its plan waits until you find out."),
      pairs(Object.entries(action.args)),
      h("div.buttons", buttons.filter(Boolean).map(button), whyButton(action.agent, action.decision))));
}

const approval = (action) =>
  card(action, "approval.requested", [
    ["Approve", approve], Object.keys(action.args).length > 0 && ["Edit", editForm], ["Reject", rejectForm],
  ]);

const unknown = (action) =>
  card(action, "action.unknown", [
    ["It worked", (it) => resolveForm(it, true)], ["It failed", (it) => resolveForm(it, false)],
  ]);

export function inboxView(signal) {
  const section = (title, status, render, nothing) =>
    h("section.part", h("h2", title), listing({
      route: "actions", query: { status }, limit: 20, layout: cards(render), nothing,
      key: (action) => `${action.agent}/${action.key}`,
    }, signal));
  return [
    h("header.heading", h("div", h("h1", "Inbox"), h("p", "What your agents will not decide alone."))),
    section("Approvals", "approval", approval, ["Nothing to approve", "An action that needs your yes waits here."]),
    section("Unknown outcomes", "unknown", unknown, ["No outcome is in doubt", "An action that was cut off waits here, and is not repeated."]),
  ];
}
