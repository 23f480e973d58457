"""The learning service owns the log of decisions, episodes, plan statistics and procedures.

It hears outcomes, and sends back posteriors, beliefs about plans and what reflection finds.
Off the ring it embeds episodes, answers `recall`, and pools experience between agents.
"""
