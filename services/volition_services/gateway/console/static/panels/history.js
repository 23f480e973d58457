import { page, path } from "../api.js";
import { panel } from "../dialogs.js";
import { h, reconcile } from "../dom.js";
import { table } from "../listing.js";
import { at, confidence, empty, muted, value } from "../marks.js";
import { number, percent } from "../wording.js";
import { chart } from "./chart.js";
import { whyButton } from "./why.js";

const CHARTED = 500;
const LISTED = 30;

function charts(entries) {
  const series = (pick) => entries.map((it) => [Date.parse(it.time), pick(it)]).reverse();
  const numeric = entries.some((it) => typeof it.value === "number");
  return [
    numeric && chart("Value", series((it) => (typeof it.value === "number" ? it.value : null)), number),
    chart("Confidence", series((it) => it.confidence), percent, { range: [0, 1], height: 80 }),
  ];
}

export function showHistory(agent, { subject, predicate }) {
  panel(`${subject}.${predicate}`, async () => {
    const query = { subject, predicate, order: "newest", limit: CHARTED };
    const { items } = await page(path`agents/${agent}/history`, query);
    if (!items.length) return empty("No history", "It has expired, or is not written yet.");
    const { frame, body, render } = table({
      Time: (it) => at(it.time),
      Value: (it) => value(it.value, 80),
      Effect: (it) => muted(it.effect),
      Confidence: (it) => it.confidence !== null && confidence(it.confidence),
      Actions: (it) => h("div.buttons", it.cause && whyButton(agent, it.cause, "Source")),
    });
    reconcile(body, items.slice(0, LISTED), (it) => String(items.indexOf(it)), render);
    return [
      h("p.lead", value(items[0].value, Infinity)),
      items.length > 1 && charts(items),
      h("h3", items.length > LISTED ? `The latest ${LISTED} changes` : "Changes"),
      frame,
    ];
  });
}
