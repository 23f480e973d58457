"""An agent's plans, each with how it has fared."""

import json
from collections import Counter

from volition_contracts.views import PlanContext, PlanView
from volition_services.gateway.paging import Listing
from volition_services.gateway.tenancy import Deployed, parse
from volition_shared.lessons import PlanRecord


async def plans_of(agent: Deployed) -> list[PlanView]:
    declared = json.loads(agent.record.deploy.definition).get("plans", {})
    plans = {
        name: PlanView(
            name=name,
            goal=plan.get("goal") or name,
            description=plan.get("description"),
            definition=plan,
        )
        for name, plan in declared.items()
    }
    async for found in Listing(agent.tenancy, ["plans"], agent.name).documents():
        record = parse(PlanRecord, found.doc)
        if (plan := plans.get(record.plan)) is not None and plan.goal == record.goal:
            _add(plan, record)
    return list(plans.values())


def _add(plan: PlanView, record: PlanRecord) -> None:
    plan.successes += record.successes
    plan.failures += record.failures
    plan.dropped += record.dropped
    plan.failure_modes = dict(Counter(plan.failure_modes) + Counter(record.failure_modes))
    if tried := plan.successes + plan.failures:
        plan.success_rate = round(plan.successes / tried, 4)
    plan.contexts.append(
        PlanContext(context=record.context, successes=record.successes, failures=record.failures)
    )
