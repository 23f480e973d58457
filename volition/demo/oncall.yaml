agent: oncall
beliefs:
  host.cpu: {type: number, expires: 20m}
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
  scale_out:
    goal: cpu_ok
    verify: 10m
    steps:
      - do: add_replica
        with: {host: "{{ host.key }}"}
actions:
  restart_service: {}
  add_replica: {}
