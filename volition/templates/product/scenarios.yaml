name: an issue is labelled from its title, and GitHub's event confirms it
agent: product.yaml
observe:
  - at: 0m
    type: github
    data:
      action: opened
      repository: &shop {full_name: example/shop}
      issue: &crash {number: 7, title: Crash at checkout, state: open, labels: [], assignees: []}
  - at: 11m
    type: github
    data: {action: labeled, repository: *shop, issue: {<<: *crash, labels: [{name: bug}]}}
until: 1h
expect:
  action.requested: [{at: 10m, action: add_label, args: {repository: example/shop, number: 7, label: bug}}]
  goal.satisfied: [{at: 11m, subject: "issue:example/shop#7"}]
---
name: a title that says nothing goes to a person, and a pull request to nobody
agent: product.yaml
observe:
  - type: github
    data:
      action: opened
      repository: &shop {full_name: example/shop}
      issue: &question {number: 8, title: A question, state: open, labels: [], assignees: []}
  - type: github
    data: {action: created, repository: *shop, issue: {<<: *question, number: 9, pull_request: {}}}
until: 1h
expect:
  action.requested: [{at: 10m, action: notify, subject: "issue:example/shop#8"}]
---
name: an urgent issue with no owner is raised after four hours
agent: product.yaml
observe:
  - type: github
    data:
      action: labeled
      repository: {full_name: example/shop}
      issue: {number: 10, title: Token leak, state: open, labels: [{name: Security}], assignees: []}
until: 1d
expect:
  action.requested:
    - {at: 0m, args: {to: triage, text: "Urgent, with no owner: Token leak", url: ""}}
    - {at: 4h, args: {to: lead, text: "Still no owner: Token leak", url: ""}}
---
name: the assignee hears three days before a deadline, and the lead when it passes
agent: product.yaml
observe:
  - type: github
    data:
      action: milestoned
      repository: &shop {full_name: example/shop}
      issue: &export
        number: 11
        title: Export
        state: open
        labels: [{name: enhancement}]
        assignees: [{login: dev1}]
        milestone: {state: open, due_on: 2026-01-15T09:00:00Z}
  - at: 12d
    type: github
    data: {action: closed, repository: *shop, issue: {<<: *export, state: closed}}
expect:
  action.requested:
    - {at: [7d, 7d1m], args: {to: dev1, text: "Due soon: Export", url: ""}}
    - {at: [10d, 10d1m], args: {to: lead, text: "Overdue: Export", url: ""}}
  goal.overdue: [{at: 10d}]
  goal.satisfied: [{at: 12d}]
---
name: an issue that leaves its milestone is not overdue
agent: product.yaml
observe:
  - type: github
    data:
      action: milestoned
      repository: &shop {full_name: example/shop}
      issue: &export
        number: 11
        title: Export
        state: open
        labels: [{name: enhancement}]
        assignees: []
        milestone: {state: open, due_on: 2026-01-07T09:00:00Z}
  - at: 1d
    type: github
    data: {action: demilestoned, repository: *shop, issue: {<<: *export, milestone: null}}
until: 1w
expect:
  action.requested: [{at: 0m, args: {to: triage, text: "Due soon: Export", url: ""}}]
  goal.overdue: []
