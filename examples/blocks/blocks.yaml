# yaml-language-server: $schema=../../contracts/schemas/agent.schema.json
agent: blocks
description: Builds a tower by recursive subgoals. A subgoal that is already met costs no move.
beliefs:
  block.on: {type: text, description: "Another block, or `table`."}
goals:
  build:
    on: build                   # {"blocks": [top, ..., bottom]}
  tower:
    manual: true
    args: [blocks]
  stacked:
    manual: true
    args: [x, y]
    achieve: entity('block:' + args.x).on == args.y
  clear:
    manual: true
    args: [x]
    achieve: args.x == 'table' or not any(b.on == args.x for b in every.block)
plans:
  start:
    goal: build
    steps:
      - {achieve: tower, with: {blocks: "{{ event.data.blocks }}"}}
  base:
    goal: tower
    guard: len(args.blocks) == 1
    steps:
      - {achieve: stacked, with: {x: "{{ args.blocks[0] }}", y: table}}
  top_on_the_rest:
    goal: tower
    guard: len(args.blocks) > 1
    steps:
      - {achieve: tower, with: {blocks: "{{ args.blocks[1:] }}"}}
      - {achieve: stacked, with: {x: "{{ args.blocks[0] }}", y: "{{ args.blocks[1] }}"}}
  move:
    goal: stacked
    verify: 0s
    steps:
      - {achieve: clear, with: {x: "{{ args.x }}"}}
      - {achieve: clear, with: {x: "{{ args.y }}"}}
      - {do: move, with: {block: "{{ args.x }}", to: "{{ args.y }}"}}
      - believe: {"block:{{ args.x }}.on": "{{ args.y }}"}
  unstack:
    goal: clear
    options: "[b.key for b in every.block if b.on == args.x]"
    verify: 0s
    steps:
      - {achieve: stacked, with: {x: "{{ option }}", y: table}}
actions:
  move: {}
