# yaml-language-server: $schema=../../contracts/schemas/agent.schema.json
agent: thermostat
description: Keeps each room warm, without flapping, and does not heat an open window.
params: {target: 20}
beliefs:
  room.temperature: {type: number, expires: 2h}
  room.window_open: bool
goals:
  warm:
    each: room
    maintain: room.temperature >= params.target - 0.5
    recover: room.temperature >= params.target + 0.5
    drop: room.window_open
plans:
  heat:
    goal: warm
    verify: 1h
    steps:
      - do: heater
        with: {room: "{{ room.key }}", power: on}
    finally:                    # however it ends: warm, out of time, or the window opens
      - do: heater
        with: {room: "{{ room.key }}", power: off}
  report:
    goal: warm
    steps:
      - do: call_service
        with: {text: "{{ room.key }} is at {{ room.temperature }} after an hour of heating"}
actions:
  heater: {idempotent: true}
  call_service: {}
