name: it heats from below the band to above it, and does nothing inside
agent: thermostat.yaml
observe:
  - {at: 0m, facts: {"room:hall.temperature": 19.7}}
  - {at: 10m, facts: {"room:hall.temperature": 19.2}}
  - {at: 20m, facts: {"room:hall.temperature": 20.1}}
  - {at: 30m, facts: {"room:hall.temperature": 20.6}}
  - {at: 40m, facts: {"room:hall.temperature": 19.8}}
until: 2h
expect:
  action.requested:
    - {at: 10m, args: {room: hall, power: on}}
    - {at: 30m, args: {room: hall, power: off}}
---
name: the heater is off while the window is open
agent: thermostat.yaml
observe:
  - {at: 0m, facts: {"room:hall.temperature": 17}}
  - {at: 5m, facts: {"room:hall.window_open": true}}
  - {at: 15m, facts: {"room:hall.window_open": false}}
until: 20m
expect:
  action.requested:
    - {at: 0m, args: {room: hall, power: on}}
    - {at: 5m, args: {room: hall, power: off}}
    - {at: 15m, args: {room: hall, power: on}}
---
name: a heater with no effect is switched off and reported
agent: thermostat.yaml
params: {target: 22}
observe:
  - {at: 0m, facts: {"room:hall.temperature": 20}}
until: 90m
expect:
  action.requested:
    - {at: 0m, action: heater}
    - {at: 1h, args: {room: hall, power: off}}
    - {at: 1h, action: call_service}
