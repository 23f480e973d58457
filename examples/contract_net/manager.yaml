# yaml-language-server: $schema=../../contracts/schemas/agent.schema.json
agent: manager
description: Calls for bids on each job, and awards it to the lowest bidder that delivers.
beliefs:
  bid.job: text
  bid.price: number
  job.done_by: text
goals:
  contract: {on: job}
  heard: {manual: true, args: [contractor, job]}
  awarded: {manual: true, args: [job]}
plans:
  call_for_bids:
    goal: contract
    steps:
      - parallel:
          - [{achieve: heard, with: {contractor: north, job: "{{ event.data.id }}"}}]
          - [{achieve: heard, with: {contractor: south, job: "{{ event.data.id }}"}}]
          - [{achieve: heard, with: {contractor: east, job: "{{ event.data.id }}"}}]
          - [{achieve: heard, with: {contractor: refuser, job: "{{ event.data.id }}"}}]
          - [{achieve: heard, with: {contractor: silent, job: "{{ event.data.id }}"}}]
      - {achieve: awarded, with: {job: "{{ event.data.id }}"}}

  ask:
    goal: heard
    steps:
      - {delegate: "{{ args.contractor }}", goal: bid, with: {job: "{{ args.job }}"}, timeout: 5m}
  go_on_without:                # one failed branch would otherwise end the whole call
    goal: heard
    steps:
      - believe: {"bid:{{ args.contractor }}.job": null}

  lowest:
    goal: awarded
    options: >-
      [b.key for b in every.bid if b.job == args.job
       and b.price == min(o.price for o in every.bid if o.job == args.job)]
    steps:
      - {delegate: "{{ option }}", goal: perform, with: {job: "{{ args.job }}"}, timeout: 1d}
      - believe: {"job:{{ args.job }}.done_by": "{{ option }}"}
    on_failure:
      - believe: {"bid:{{ option }}.job": null}
  next_lowest:
    goal: awarded
    guard: any(b.job == args.job for b in every.bid)
    steps:
      - {achieve: awarded, with: {job: "{{ args.job }}"}}
