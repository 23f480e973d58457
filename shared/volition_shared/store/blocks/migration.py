"""Format 1's plain `inputs` and `history`, into blocks, while Volition runs."""

import logging
from time import monotonic

from volition_shared.store.blocks.block import blocks_of, new_run
from volition_shared.store.blocks.compaction import Put
from volition_shared.store.blocks.runs import Runs

log = logging.getLogger(__name__)

_LEVEL = 9
"""Above the runs that a working agent merges often."""
PAGE = 1_000
_TELL_EVERY = 10.0


async def seal(runs: Runs, put: Put) -> None:
    """`runs.store` must be the plain one. A document goes only once a block has it."""
    store, table, run = runs.store, runs.table, new_run(_LEVEL)
    where = table.collection, runs.tenant, runs.agent
    what = f"the {table.collection} of {runs.tenant}.{runs.agent}"
    after, moved, told = None, 0, 0.0
    while page := await store.find(*where, after=after, limit=PAGE):
        after = runs.agent, page[-1].key
        if not (rows := {it.key: row for it in page if (row := table.row(it.key, it.doc or {}))}):
            continue
        await put(list(map(runs.as_write, blocks_of(table, run, list(rows.values())))))
        await store.expire(*where, list(rows))
        moved += len(rows)
        if len(page) == PAGE and monotonic() - told > _TELL_EVERY:
            told = monotonic()
            log.info("upgrading %s: %s entries so far", what, f"{moved:,}")
    if moved:
        log.info("upgraded %s: %s entries are now in blocks", what, f"{moved:,}")
