# yaml-language-server: $schema=../../contracts/schemas/agent.schema.json
agent: tileworld
description: Walks to the nearest hole. How often it thinks again is its `commitment`.
params: {every_step: false}
beliefs:
  me.x: number
  me.y: number
  me.walked: {type: bool, description: "It has taken a step since it last planned."}
  hole.x: number
  hole.y: number
  hole.open: bool
  hole.filled: bool
  hole.distance:
    each: hole
    derive: abs(hole.x - me.x) + abs(hole.y - me.y)
  world.nearest:
    derive: min(h.distance for h in every.hole if h.open)
goals:
  fill:
    each: hole
    when: hole.open
    maintain: hole.filled
    max_active: 1
    rank: -hole.distance
    commitment: open_minded     # `blind` ignores `when` and `drop` until the plan is over
plans:
  go:
    goal: fill
    drop: hole.distance > world.nearest or (params.every_step and me.walked)
    verify: 0s
    steps:
      - do: plan_route
      - do: walk
      - wait_until: me.walked and hole.distance == 0
    finally:
      - do: halt
      - believe: {me.walked: false}
actions:
  plan_route: {}
  walk: {}
  halt: {}
