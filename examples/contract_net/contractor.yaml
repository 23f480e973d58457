# yaml-language-server: $schema=../../contracts/schemas/agent.schema.json
agent: contractor
description: Bids for jobs. Deploy it once for each contractor, with `--as` and `--param`.
params: {name: contractor, price: 100, willing: true, away: false}
goals:
  bid: {manual: true, args: [job], suspend: params.away}
  perform: {manual: true, args: [job]}
plans:
  quote:
    goal: bid
    guard: params.willing       # with no plan the goal fails at once, which is a refusal
    steps:
      - tell: manager
        facts:
          "bid:{{ params.name }}.price": "{{ params.price }}"
          "bid:{{ params.name }}.job": "{{ args.job }}"
  work:
    goal: perform
    steps:
      - {do: work, with: {job: "{{ args.job }}"}}
actions:
  work: {}
