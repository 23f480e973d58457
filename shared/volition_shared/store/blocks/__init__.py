"""Readings in compressed column blocks, as a log-structured merge tree over any store.

A **block** is one document with up to a thousand entries of a log, in order of key. A **run** is a
sequence of blocks that do not overlap. Each write behind the journal adds a run, and runs of one
level are merged into one of a higher level. The long series of one belief end in the last run,
which is never merged again.

No transaction is needed, because of two rules:

1. A block is deleted only by whoever has copied its entries into a later run.
2. A reader visits the runs in their order, and drops repeats.

So a kill, or two owners at once, can leave an entry twice, but can neither lose nor hide one.
"""
