"""What a deploy must carry for the later services, which keep their own copies of beliefs."""

from dataclasses import dataclass, field

from volition_shared.kernel.mind.subscriptions import Subscriptions
from volition_shared.language.expressions.vocabulary import BeliefName
from volition_shared.language.program.program import Program


@dataclass(slots=True)
class Attached:
    """What they are known to have. It is not stored, so a restart's first deploy carries all."""

    for_goals: set[BeliefName | str] = field(default_factory=set)
    """Beliefs, and kinds for their entities."""
    for_plans: set[BeliefName | str] = field(default_factory=set)

    def missing(self, program: Program, subscribed: Subscriptions) -> set[BeliefName | str]:
        """Under a new definition. They count as attached from now on."""
        plans = Subscriptions()
        plans.widen(program.plan_uses)
        for_plans: set[BeliefName | str] = {*plans.beliefs, *plans.kinds}
        wanted: set[BeliefName | str] = {*subscribed.beliefs, *subscribed.kinds}
        missing = (wanted - self.for_goals) | (for_plans - self.for_plans)
        # The goal service keeps no copy of a belief that is not declared.
        self.for_goals = wanted - (subscribed.beliefs - program.beliefs.keys())
        self.for_plans |= for_plans
        return missing
