name: the Sussman anomaly takes three moves
agent: blocks.yaml
observe:
  - facts: {"block:a.on": table, "block:b.on": table, "block:c.on": a}
  - {at: 1m, type: build, data: {blocks: [a, b, c]}}
expect:
  action.requested:
    - args: {block: c, to: table}
    - args: {block: b, to: c}
    - args: {block: a, to: b}
  goal.failed: []
beliefs:
  "block:a.on": {value: b}
  "block:b.on": {value: c}
  "block:c.on": {value: table}
---
name: a buried block is dug out from the top down
agent: blocks.yaml
stubs: {move: {takes: 10s}}
observe:
  - facts: {"block:a.on": b, "block:b.on": c, "block:c.on": d, "block:d.on": table}
  - {type: build, data: {blocks: [d, a]}}
until: 1m
expect:
  action.requested:
    - {at: 0s, args: {block: a, to: table}}
    - {at: 10s, args: {block: b, to: table}}
    - {at: 20s, args: {block: c, to: table}}
    - {at: 30s, args: {block: d, to: a}}
---
name: a tower that stands already takes no move
agent: blocks.yaml
observe:
  - facts: {"block:a.on": b, "block:b.on": table}
  - {type: build, data: {blocks: [a, b]}}
expect:
  action.requested: []
  goal.completed: [{goal: tower}, {goal: tower}, {goal: build}]
---
name: a move that fails climbs to the top goal
agent: blocks.yaml
stubs: {move: {fail: true}}
observe:
  - facts: {"block:a.on": table, "block:b.on": table}
  - {type: build, data: {blocks: [a, b]}}
expect:
  goal.failed: [{goal: stacked}, {goal: tower}, {goal: build}]
beliefs:
  "block:a.on": {value: table}
