"""What is valid in a definition, but probably not what its writer meant."""

from volition_shared.problems import Problem
from volition_shared.program import Program


def warnings(program: Program, *, model: bool) -> list[Problem]:
    found = []
    for name, plans in program.plans_of.items():
        goal = program.goals[name].spec
        if not plans and not goal.improvise:
            found.append(Problem(("goals", name), f"goal {name} has no plan", in_key=True))
    return found
