# yaml-language-server: $schema=agent.schema.json
agent: product
description: Triages GitHub issues and watches their deadlines.

params:
  keywords:                     # label: the words in a title that suggest it. The first match wins.
    - {label: security, words: [security, vulnerab, cve-]}
    - {label: bug, words: [bug, crash, error, fails, broken]}
    - {label: documentation, words: [docs, readme, typo]}
    - {label: enhancement, words: [feature, "add ", support for]}
  urgent: [security, critical]  # issues with these labels need an owner at once
  warn_days: 3

beliefs:
  issue.repository: text
  issue.number: number
  issue.title: text
  issue.url: text
  issue.open: bool
  issue.labels: json
  issue.assignees: json
  issue.scheduled: {type: bool, description: "It is in an open milestone that has a date."}
  issue.due: time

sources:
  github:                       # `issues` and `issue_comment` events; all others are passed over
    webhook: {secret: GITHUB_WEBHOOK, signature: github}
    when: known(data.issue) and not known(data.issue.pull_request)
    time: "{{ data.issue.updated_at }}"      # GitHub does not deliver in order
    subject: "issue:{{ data.repository.full_name }}#{{ data.issue.number }}"
    facts:
      repository: "{{ data.repository.full_name }}"
      number: "{{ data.issue.number }}"
      title: "{{ data.issue.title }}"
      url: "{{ data.issue.html_url }}"
      open: >-
        {{ data.issue.state == 'open'
           and (known(data.comment) or data.action not in ['deleted', 'transferred']) }}
      labels: "{{ [lower(label.name) for label in data.issue.labels] }}"
      assignees: "{{ [person.login for person in data.issue.assignees] }}"
      scheduled: "{{ known(data.issue.milestone.due_on) and data.issue.milestone.state == 'open' }}"
      due: "{{ data.issue.milestone.due_on }}"

goals:
  triaged:
    each: issue
    when: issue.open
    maintain: len(issue.labels) > 0
    for: 10m                    # its author may still be labelling it
  owned:
    each: issue
    when: issue.open and any(label in params.urgent for label in issue.labels)
    maintain: len(issue.assignees) > 0
    importance: 1
  on_time:
    each: issue
    avoid: issue.open and issue.scheduled and since(issue.due) > -days(params.warn_days)
    deadline: issue.due

plans:
  label_by_title:
    goal: triaged
    options: "[k.label for k in params.keywords if any(w in lower(issue.title) for w in k.words)][:1]"
    verify: 10m                 # GitHub's `labeled` event is the proof
    steps:
      - do: add_label
        with: {repository: "{{ issue.repository }}", number: "{{ issue.number }}", label: "{{ option }}"}
  ask_for_triage:
    goal: triaged
    steps:
      - do: notify
        with: {to: triage, text: "Needs a label: {{ issue.title }}", url: "{{ default(issue.url, '') }}"}

  ask_for_an_owner:
    goal: owned
    verify: 4h
    steps:
      - do: notify
        with: {to: triage, text: "Urgent, with no owner: {{ issue.title }}", url: "{{ default(issue.url, '') }}"}
  raise_ownership:
    goal: owned
    steps:
      - do: notify
        with: {to: lead, text: "Still no owner: {{ issue.title }}", url: "{{ default(issue.url, '') }}"}

  remind_then_raise:
    goal: on_time
    steps:
      - if: now() < issue.due
        then:
          - do: notify
            with:
              to: "{{ default(issue.assignees[0], 'triage') }}"
              text: "Due soon: {{ issue.title }}"
              url: "{{ default(issue.url, '') }}"
      - wait_until: now() >= issue.due
      - do: notify
        with: {to: lead, text: "Overdue: {{ issue.title }}", url: "{{ default(issue.url, '') }}"}

# Each is published as `action.requested`. Give one a `via` to have Volition carry it out:
#   add_label:
#     via: http
#     url: "https://api.github.com/repos/OWNER/NAME/issues/{{ args.number }}/labels"
#     json: {labels: ["{{ args.label }}"]}
#     bearer: {secret: GITHUB_TOKEN}
actions:
  add_label: {idempotent: true, limit: 60/hour}
  notify: {}
