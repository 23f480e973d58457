agent: shop
description: Looks after the servers of a small shop. They are simulated; its decisions are real.
beliefs:
  host.cpu: {type: number, expires: 5m}
  host.disk: {type: number, tolerance: 1}
  host.old_logs_gb: number
  host.muted: bool
goals:
  cpu_ok:
    each: host
    maintain: host.cpu <= 90
    for: 3s
    recover: host.cpu < 80
    suspend: host.muted
    retry_after: 30s
  disk_ok:
    each: host
    maintain: host.disk <= 85
    importance: 0.9
    retry_after: 1m
  report:
    description: Tell somebody how the servers are doing.
    manual: true
    args: [to]
plans:
  restart:
    description: Cheap, and cures a leak.
    goal: cpu_ok
    verify: 8s
    steps:
      - do: restart_service
        with: {host: "{{ host.key }}"}
  scale_out:
    description: For load that a restart does not cure.
    goal: cpu_ok
    verify: 20s
    steps:
      - do: add_replica
        with: {host: "{{ host.key }}"}
  clear_logs:
    description: Free, when there are logs to clear.
    goal: disk_ok
    guard: host.old_logs_gb >= 5
    verify: 15s
    steps:
      - do: delete_old_logs
        with: {host: "{{ host.key }}"}
  grow_disk:
    description: Costs money, so a person decides.
    goal: disk_ok
    verify: 20s
    steps:
      - do: resize_volume
        with: {host: "{{ host.key }}", add_gb: 100}
  write_report:
    goal: report
    steps:
      - do: send_message
        with:
          to: "{{ args.to }}"
          text: "The busiest host is at {{ max(h.cpu for h in every.host) }}% CPU."
actions:
  restart_service: {}
  add_replica: {}
  delete_old_logs: {}
  resize_volume: {approval: true}
  send_message: {}
