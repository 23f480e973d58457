name: a short spike starts nothing
agent: oncall.yaml
observe:
  - {at: 0m, facts: {"host:web1.cpu": 95}}
  - {at: 5m, type: cpu, data: {host: web1, value: 20}}
until: 20m
expect:
  goal.activated: []
beliefs:
  "host:web1.cpu": {value: 20}
---
name: a restart that works pages nobody
agent: oncall.yaml
observe:
  - {at: 0m, facts: {"host:web1.cpu": 95}}
  - {at: 18m, facts: {"host:web1.cpu": 40}}
until: 1h
expect:
  action.requested: [{at: 15m, action: restart_service, args: {host: web1}}]
  intention.succeeded: [{at: 18m, plan: restart}]
---
name: a restart with no effect is followed by a page
agent: oncall.yaml
observe:
  - {at: 0m, facts: {"host:web1.cpu": 95}}
  - {at: 15m, facts: {"host:web1.cpu": 97}}
until: 30m
expect:
  intention.failed: [{at: 25m, plan: restart, reason: no_effect}]
  action.requested:
    - {at: 15m, action: restart_service}
    - {at: 25m, action: page, args: {text: web1 is at 97% after a restart}}
