name: the lowest of three bids wins, once the silent contractor's time is up
agent: manager.yaml
agents:
  north:
    agent: contractor.yaml
    params: {name: north, price: 120}
    expect: {action.requested: []}
  south:
    agent: contractor.yaml
    params: {name: south, price: 90}
    stubs: {work: {takes: 1h}}
    expect: {action.requested: [{at: 5m, action: work, args: {job: roof}}]}
  east:
    agent: contractor.yaml
    params: {name: east, price: 105}
    expect: {action.requested: []}
  refuser:
    agent: contractor.yaml
    params: {name: refuser, price: 10, willing: false}
    expect: {goal.failed: [{at: 0m, goal: bid}], action.requested: []}
  silent:
    agent: contractor.yaml
    params: {name: silent, price: 10, away: true}
    expect: {action.requested: []}
observe:
  - {type: job, data: {id: roof}}
until: 2h
expect:
  intention.failed:
    - {at: 0m, plan: ask, goal_args: {contractor: refuser, job: roof}}
    - {at: 5m, plan: ask, goal_args: {contractor: silent, job: roof}, reason: timeout}
beliefs:
  "bid:north.price": {value: 120, trust: told}
  "job:roof.done_by": {value: south}
---
name: when the winner fails, the next lowest gets the job
agent: manager.yaml
agents:
  north: {agent: contractor.yaml, params: {name: north, price: 120}}
  south: {agent: contractor.yaml, params: {name: south, price: 90}, stubs: {work: {takes: 1h, fail: true}}}
  east:
    agent: contractor.yaml
    params: {name: east, price: 105}
    expect: {action.requested: [{at: 65m, action: work}]}
  refuser: {agent: contractor.yaml, params: {name: refuser, willing: false}}
  silent: {agent: contractor.yaml, params: {name: silent, away: true}}
observe:
  - {type: job, data: {id: roof}}
until: 2h
beliefs:
  "job:roof.done_by": {value: east}
---
name: with no contractor deployed, the contract fails
agent: manager.yaml
observe:
  - {type: job, data: {id: roof}}
until: 10m
expect:
  goal.failed: [{goal: awarded}, {goal: contract}]
beliefs:
  "job:roof.done_by": null
