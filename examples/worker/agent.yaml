agent: thumbnails
description: Has a worker make a thumbnail of each upload, and announces it.
goals:
  thumbnail: {on: upload}
plans:
  resize:
    goal: thumbnail
    steps:
      - do: resize
        with: {width: "{{ event.data.width }}", height: "{{ event.data.height }}"}
        as: small
      - do: announce
        with: {text: "The thumbnail is {{ small.width }} by {{ small.height }}"}
actions:
  resize: {via: worker, idempotent: true, timeout: 1m}
  announce: {}
