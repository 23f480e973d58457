// One agent: its heading, its controls, and the tab that is open.

import { get, needing, path, post } from "../api.js";
import { notify } from "../dialogs.js";
import { fill, h, update } from "../dom.js";
import { assignForm } from "../forms/goals.js";
import { tellForm } from "../forms/tell.js";
import { poll, successive } from "../live.js";
import { loading, problem } from "../marks.js";
import { number, plural, sentence } from "../wording.js";
import { deployment, standing } from "./agents.js";
import { beliefsTab } from "./beliefs.js";
import { goalsTab } from "./goals.js";
import { intentionsTab } from "./intentions.js";
import { plansTab } from "./plans.js";
import { timelineTab } from "./timeline.js";

const TABS = {
  timeline: timelineTab, beliefs: beliefsTab, goals: goalsTab, intentions: intentionsTab, plans: plansTab,
};
const sum = (counts) => Object.values(counts).reduce((total, count) => total + count, 0);

function callToAct({ actions: { approval, unknown } }) {
  const waiting = [approval && plural(approval, "approval"), unknown && plural(unknown, "unknown outcome")];
  const text = waiting.filter(Boolean).join(" and ");
  return text && h("a.callout.waiting", { href: "#/inbox" }, h("span", `Waiting for you: ${text}`), h("strong", "Open the inbox →"));
}

export function agentView(name, tab, signal) {
  const [fault, heading, callout] = [h("div"), h("header.heading"), h("div")];
  const tabs = h("nav.tabs", { "aria-label": "Views of this agent", hidden: true });
  const body = h("section", loading());
  const nextSignal = successive(signal);
  let agent;

  async function togglePause() {
    try {
      notify((await post(path`agents/${name}/${agent.paused ? "resume" : "pause"}`)).summary);
    } catch (error) {
      notify(error.message, "bad");
    }
  }

  function showHeading() {
    update(heading,
      h("div", h("div.line", h("h1", agent.name), standing(agent)), h("p", agent.description), deployment(agent)),
      h("div.buttons",
        h("button.button", { ...needing("observe"), onclick: () => tellForm(agent) }, "Tell a fact"),
        h("button.button", { ...needing("admin"), onclick: () => assignForm(agent) }, "Give a goal"),
        h("button.button", { ...needing("admin"), onclick: togglePause }, agent.paused ? "Resume" : "Pause")));
    update(callout, callToAct(agent));
    const counts = { beliefs: agent.beliefs, goals: sum(agent.goals), intentions: sum(agent.intentions) };
    tabs.hidden = false;
    update(tabs, Object.keys(TABS).map((each) =>
      h("a", { href: `#/agents/${name}/${each}`, "aria-current": each === tab && "page" },
        sentence(each), each in counts && h("span.count", number(counts[each])))));
  }

  function turnTo(wanted) {
    tab = Object.hasOwn(TABS, wanted) ? wanted : "timeline";
    if (!agent) return;
    showHeading();
    fill(body, TABS[tab](agent, nextSignal()));
  }

  poll(signal, async () => {
    const version = agent?.version;
    agent = await get(path`agents/${name}`, {}, signal);
    fill(fault);
    if (agent.version === version) showHeading();
    else turnTo(tab);
  }, (error) => {
    if (!agent) fill(body);
    update(fault, problem(error));
  });
  return { name, turnTo, element: [fault, heading, callout, tabs, body] };
}
