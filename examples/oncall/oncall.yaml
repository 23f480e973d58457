# yaml-language-server: $schema=../../contracts/schemas/agent.schema.json
agent: oncall
beliefs:
  host.cpu: {type: number, expires: 20m}
sources:
  cpu:
    time: "{{ data.timestamp }}"
    subject: "host:{{ data.host }}"
    facts: {cpu: "{{ data.value }}"}
goals:
  cpu_ok:
    each: host
    maintain: host.cpu <= 90
    for: 15m
    recover: host.cpu < 80
plans:
  restart:
    goal: cpu_ok
    verify: 10m
    steps:
      - do: restart_service
        with: {host: "{{ host.key }}"}
  escalate:
    goal: cpu_ok
    steps:
      - do: page
        with: {text: "{{ host.key }} is at {{ host.cpu }}% after a restart"}
actions:
  restart_service: {}
  page: {}
