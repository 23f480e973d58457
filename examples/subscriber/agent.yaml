agent: watchman
description: Pages somebody when the site is down.
beliefs:
  site.up: bool
goals:
  site_up: {maintain: site.up}
plans:
  page:
    goal: site_up
    steps:
      - do: page
        with: {text: The site is down}
actions:
  page: {}
