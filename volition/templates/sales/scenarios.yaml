name: a thin pipeline starts prospecting, until it is three times quota
agent: sales.yaml
observe:
  - {at: 0m, type: deals, data: {id: 1, value: 180000, stage: Proposal}}
  - {at: 0m, type: deals, data: {id: 2, value: 500000, stage: Lost}}
  - {at: 3d, type: deals, data: {id: 3, value: 120000, stage: Qualified}}
until: 4d
expect:
  action.requested: [{at: 0m, action: find_prospects, args: {shortfall: 120000}}]
  goal.satisfied: [{at: 3d, goal: covered}]
beliefs:
  pipeline.coverage: {value: 3.0}
---
name: prospecting that does not help goes to the manager
agent: sales.yaml
observe:
  - {at: 0m, type: deals, data: {id: 1, value: 180000, stage: Proposal}}
until: 15d
expect:
  action.requested:
    - {at: 0m, action: find_prospects}
    - {at: 2w, args: {to: manager, text: Coverage is still 1.8 times quota}}
---
name: the three most valuable stale deals go first, and a reply frees a place
agent: sales.yaml
params: {quota: 1000}
observe:
  - {type: deals, data: {id: a, name: A, value: 10000, stage: Demo, contact: a@example.com, last_activity: 2025-12-01}}
  - {type: deals, data: {id: b, name: B, value: 90000, stage: Demo, contact: b@example.com, last_activity: 2025-12-01}}
  - {type: deals, data: {id: c, name: C, value: 50000, stage: Demo, contact: c@example.com, last_activity: 2025-12-01}}
  - {type: deals, data: {id: d, name: D, value: 70000, stage: Demo, contact: d@example.com, last_activity: 2025-12-01}}
  - {type: deals, data: {id: e, name: E, value: 99000, stage: Won, contact: e@example.com, last_activity: 2025-12-01}}
  - {at: 2h, type: mail, data: {kind: reply, from: B@example.com}}
until: 1d
expect:
  action.requested:
    - {at: 0m, subject: "deal:b"}
    - {at: 0m, subject: "deal:d"}
    - {at: 0m, subject: "deal:c"}
    - {at: 2h, subject: "deal:a"}
  goal.satisfied: [{at: 2h, subject: "deal:b"}]
---
name: mail that is not approved is not sent, and the deal goes to its owner
agent: sales.yaml
params: {quota: 1000}
stubs:
  send_mail: {approval: {answer: reject, after: 1h}}
observe:
  - type: deals
    data: {id: a, name: A, value: 10000, stage: Demo, owner: east, contact: a@example.com, last_activity: 2025-12-01}
until: 1d
expect:
  action.requested: [{at: 1h, action: notify, args: {to: east, text: "A has gone quiet: call, or close it"}}]
---
name: three working days of silence get one follow-up, and an automatic reply is silence
agent: sales.yaml
start: 2026-01-08T10:00:00Z     # a Thursday
observe:
  - {at: 0m, type: sent, data: {to: [a@example.com, b@example.com], subject: Our offer}}
  - {at: 1m, type: mail, data: {kind: auto_reply, from: a@example.com}}
  - {at: 1d, type: mail, data: {kind: reply, from: b@example.com}}
until: 3w
expect:
  action.requested: [{at: 5d, action: send_mail, subject: "contact:a@example.com"}]
---
name: somebody who opted out gets no follow-up
agent: sales.yaml
observe:
  - {at: 0m, type: sent, data: {to: [a@example.com], subject: Our offer}}
  - {at: 1d, facts: {"contact:a@example.com.opted_out": true}}
until: 2w
expect:
  approval.requested: []
---
name: a meeting with a customer gets a brief, and one without does not
agent: sales.yaml
params: {quota: 1000}
observe:
  - {type: deals, data: {id: a, name: Depot, value: 10000, stage: Demo, contact: a@example.com}}
  - {at: 1h, type: meeting, data: {id: m1, summary: Lunch, attendees: [colleague@example.com]}}
  - {at: 2h, type: meeting, data: {id: m2, summary: Pricing, attendees: [a@example.com]}}
expect:
  action.requested:
    - {at: 2h, action: send_brief, args: {meeting: Pricing, deals: ["Depot, Demo, 10000"]}}
