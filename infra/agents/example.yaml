# The agent that `make up` deploys. Wake it with: volition tell example host:web1.cpu 95
agent: example
description: Restarts a busy host's service, and pages someone if that does not help.
beliefs:
  host.cpu: number
goals:
  cpu_ok:
    each: host
    maintain: host.cpu <= 90
    recover: host.cpu < 80
plans:
  restart:
    goal: cpu_ok
    verify: 30s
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
