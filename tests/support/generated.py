"""Seeded agents and inputs that use most of the language at once."""

import random

from volition_contracts.ring.commands import Abandon, Assign, Control
from volition_contracts.ring.intake import Observe

HOSTS = ["a", "b", "c"]
GLOBAL_CONDITIONS = [
    "site.up",
    "not site.up",
    "site.level > 5",
    "site.total > 12",
    "default(site.count, 0) % 2 == 1",
    "count(h for h in every.host if h.cpu > 5) >= 2",
    "max(h.cpu for h in every.host) < 8",
    "age(site.level) > minutes(7)",
    "confidence(site.level) < 0.6",
    "sum(window(site.level, minutes(9))) > 9",
]
HOST_CONDITIONS = [
    "host.cpu <= 6",
    "host.cpu > 3",
    "host.ok",
    "not host.ok and host.cpu > 2",
    "host.load > 10",
    "age(host.cpu) > minutes(5)",
    "round(age(host.ok) / 60) > 6",
    "sum(h.cpu for h in every.host if h.ok == host.ok) > 7",
]
BELIEFS = {
    "site.up": "bool",
    "site.level": {"type": "number", "half_life": "30m", "revise": "evidence", "publish": True},
    "site.count": "number",
    "site.total": {"derive": "sum(h.cpu * 1.1 for h in every.host)", "publish": True},
    "host.cpu": {"type": "number", "expires": "12m"},
    "host.ok": {"type": "bool", "min_confidence": 0.6, "decay": 9},
    "host.load": {"each": "host", "derive": "host.cpu + site.level"},
}
ACTIONS = {
    "quick": {},
    "slow": {},
    "flaky": {},
    "asks": {"approval": {"expires": "6m"}},
    "limited": {"limit": "2/10m"},
    "cooled": {"cooldown": {"for": "7m", "per": "who"}},
    "shared": {"limit": "1/8m", "scope": "tenant"},
}


class Generator:
    def __init__(self, seed):
        self.dice = random.Random(seed)

    def chance(self, share):
        return self.dice.random() < share

    def minutes(self, most=12):
        return f"{self.dice.randint(1, most)}m"

    def condition(self, each):
        return self.dice.choice(
            HOST_CONDITIONS if each and self.chance(0.75) else GLOBAL_CONDITIONS
        )

    def agent(self):
        goals = {"sub": {"manual": True}, "fix": {"manual": True, "achieve": "site.up"}}
        plans = {}
        for name in ("sub", "fix"):
            for n in range(self.dice.randint(1, 2)):
                plans[f"{name}{n}"] = self.plan(name, goals[name], nested=True)
        for number in range(self.dice.randint(2, 4)):
            name = f"g{number}"
            goals[name] = self.goal([g for g in goals if g.startswith("g")])
            for n in range(self.dice.randint(1, 3)):
                plans[f"{name}p{n}"] = self.plan(name, goals[name])
        if self.chance(0.5):
            plan = self.plan(None, {"each": "host"})
            plans["reflex"] = plan | {"each": "host", "trigger": self.condition(True)}
        agent = {"agent": "a", "max_actions": self.dice.choice([1, 2, 16]), "beliefs": BELIEFS}
        if self.chance(0.25):
            agent["max_active"] = self.dice.randint(1, 3)
        return agent | {"goals": goals, "plans": plans, "actions": ACTIONS}

    def stubs(self):
        answer = self.dice.choice(["approve", "approve", "reject", "ignore"])
        return {
            "slow": {"takes": self.minutes(5)},
            "flaky": {"takes": "1m", "fail": self.dice.randint(1, 4)},
            "asks": {"approval": {"answer": answer, "after": self.minutes(5)}},
        }

    def goal(self, earlier):
        each = self.chance(0.6)
        kind = self.dice.choice(["maintain", "avoid", "maintain", "achieve", "on", "when", "cron"])
        goal = {kind: {"on": "ping", "cron": "*/13 * * * *"}.get(kind) or self.condition(each)}
        options = {
            "each": (each, "host"),
            "for": (kind not in ("on", "cron") and self.chance(0.3), self.minutes(4)),
            "recover": (kind in ("maintain", "avoid") and self.chance(0.2), self.condition(each)),
            "when": (kind != "when" and self.chance(0.15), self.condition(each)),
            "drop": (self.chance(0.2), self.condition(each)),
            "suspend": (self.chance(0.25), self.condition(each)),
            "cooldown": (self.chance(0.2), self.minutes()),
            "deadline": (self.chance(0.2), self.minutes()),
            "retry_after": (self.chance(0.3), self.minutes()),
            "max_active": (self.chance(0.3), self.dice.randint(1, 2)),
            "rank": (each and self.chance(0.5), self.dice.choice(["host.cpu", "age(host.ok)"])),
            "importance": (self.chance(0.3), "site.level / 10"),
            "inhibits": (earlier and self.chance(0.3), earlier[:1]),
            "after": (earlier and self.chance(0.15), earlier[-1:]),
            "commitment": (self.chance(0.3), self.dice.choice(["blind", "single_minded"])),
        }
        return goal | {key: value for key, (wanted, value) in options.items() if wanted}

    def plan(self, name, goal, nested=False):
        each = "each" in goal
        has_kind = bool({"maintain", "avoid", "achieve"} & set(goal))
        options = {
            "goal": (name, name),
            "guard": (self.chance(0.3), self.condition(each)),
            "drop": (self.chance(0.2), self.condition(each)),
            "options": (self.chance(0.15), "[1, 2]"),
            "verify": (has_kind and self.chance(0.8), self.dice.choice(["0s", self.minutes(6)])),
            "expected": (self.chance(0.25), self.minutes(4)),
            "lock": (self.chance(0.2), "door"),
            "on_failure": (self.chance(0.2), self.steps(each, nested, 1)),
            "finally": (self.chance(0.3), self.steps(each, nested, 1)),
        }
        chosen = {key: value for key, (wanted, value) in options.items() if wanted}
        # A first step that takes time keeps the agent from feeding itself for ever.
        first = [] if nested else [{"wait": "10s"}] if self.chance(0.3) else [{"do": "slow"}]
        return chosen | {"steps": first + self.steps(each, nested, 2)}

    def steps(self, each, nested, depth):
        return [self.step(each, nested, depth) for _ in range(self.dice.randint(1, depth + 1))]

    def step(self, each, nested, depth):
        kinds = ["do"] * 5 + ["believe", "wait", "wait_until", "wait_for"]
        kinds += ([] if nested else ["achieve"] * 2) + (["if", "parallel", "fail"] * (depth > 1))
        who = "{{ host.key }}" if each else "all"
        match self.dice.choice(kinds):
            case "do":
                self.marks = getattr(self, "marks", 0) + 1
                return {
                    "do": self.dice.choice(list(ACTIONS)),
                    "with": {"who": who, "n": self.marks},
                }
            case "believe":
                counted = {"site.count": "{{ default(site.count, 0) + 1 }}"}
                return {"believe": self.dice.choice([counted, {"site.up": True}])}
            case "wait":
                return {"wait": self.minutes(4)}
            case "wait_until":
                return {"wait_until": self.condition(each), "timeout": self.minutes(6), "else": []}
            case "wait_for":
                match = "event.data.who == host.key" if each else "event.data.who != 'a'"
                return {"wait_for": "ping", "match": match, "timeout": self.minutes(8)}
            case "achieve":
                return {"achieve": self.dice.choice(["sub", "fix"])}
            case "if":
                then, otherwise = self.steps(each, nested, 1), self.steps(each, nested, 1)
                return {"if": self.condition(each), "then": then, "else": otherwise}
            case "parallel":
                return {"parallel": [self.steps(each, nested, 1), self.steps(each, nested, 1)]}
        return {"fail": "gave_up"}

    def inputs(self, count=45):
        """Seconds from the start, each with something for the intake."""
        at, inputs = 0, []
        for _ in range(count):
            at += self.dice.choice([0, 20, 60, 60, 120, 300])
            if self.chance(0.1):
                verbs = [Control("pause"), Control("resume"), Control("resume"), Control("nudge")]
                inputs.append((at, self.dice.choice([*verbs, Abandon("g0"), Assign("sub")])))
            else:
                size = self.dice.choice([1, 1, 1, 3])
                inputs.append((at, Observe([self.observation() for _ in range(size)])))
        return [*inputs, (at, Control("resume"))]

    def observation(self):
        host, level = self.dice.choice(HOSTS), self.dice.randint(0, 9)
        subject = f"host:{host}"
        if self.chance(0.2):
            return {"type": "ping", "subject": subject, "data": {"who": host}}
        facts = self.dice.choice(
            [
                *[[(subject, "cpu", level)]] * 4,
                *[[(subject, "ok", level > 4), (subject, "cpu", level)]] * 2,
                *[[("site", "up", level > 4)], [("site", "level", level)]] * 2,
                [(subject, "cpu", None), (subject, "ok", None)],
            ]
        )
        keys = ("subject", "predicate", "value")
        return {"facts": [dict(zip(keys, fact, strict=True)) for fact in facts]}


class FleetGenerator(Generator):
    """Agents whose goals mostly end by an entity's own beliefs, so that readings are withheld."""

    OWN = (
        "host.cpu <= 7",
        "host.cpu <= 6 or host.mem <= 6",
        "host.mem < 9 and host.cpu + host.mem < 16",
        "default(host.disk, 0) < 8",
        "host.both < 15",
    )

    def agent(self):
        beliefs = {
            "host.cpu": "number",
            "host.mem": {"type": "number", "expires": "25m"},
            "host.disk": {"type": "number", "revise": "evidence"},
            "host.both": {"each": "host", "derive": "host.cpu + host.mem"},
        }
        goals, plans = {}, {}
        for name in ("g0", "g1", "g2")[: self.dice.randint(1, 3)]:
            own, other = self.dice.choice(self.OWN), self.dice.choice(self.OWN)
            options = {
                "for": (self.chance(0.3), self.minutes(3)),
                "recover": (self.chance(0.2), other),
                "when": (self.chance(0.15), "host.disk > 1"),
                "cooldown": (self.chance(0.3), self.minutes()),
                "rank": (self.chance(0.3), "host.mem"),
                "max_active": (self.chance(0.2), 1),
            }
            goals[name] = {"each": "host"} | self.dice.choice(
                [{"maintain": own}, {"avoid": f"not ({own})"}]
            )
            goals[name] |= {key: value for key, (wanted, value) in options.items() if wanted}
            plans[f"{name}p"] = self.reading_plan(name)
        if self.chance(0.3):
            goals["greet"] = {"each": "host", "on": "ping"}
            plans["greet"] = self.reading_plan("greet", "disk")
        return {
            "agent": "a",
            "beliefs": beliefs,
            "goals": goals,
            "plans": plans,
            "actions": ACTIONS,
        }

    def reading_plan(self, goal, *read):
        def tell(action):
            shown = self.dice.choice(read or ("cpu", "mem", "disk"))
            return {"do": action, "with": {"who": f"{{{{ default(host.{shown}, -1) }}}}"}}

        steps = [tell("slow"), {"wait": self.minutes(4)}, tell("quick")]
        after = {"finally": [{"wait": "2m"}, tell("quick")]} if self.chance(0.1) else {}
        return {"goal": goal, "steps": steps} | after

    def inputs(self, count=150):
        at, inputs = 0, []
        for _ in range(count):
            at += self.dice.choice([0, 7, 20, 60])
            host = self.dice.choice(HOSTS)
            if self.chance(0.04):
                asked = [Assign("g0", host), Assign("g0", f"host:{host}", plan="g0p")]
                inputs.append((at, self.dice.choice([*asked, Control("nudge")])))
            else:
                size = self.dice.choice([1, 1, 1, 4])
                inputs.append((at, Observe([self.observation() for _ in range(size)])))
        return inputs

    def observation(self):
        subject, names = f"host:{self.dice.choice(HOSTS)}", ("cpu", "mem", "disk")
        if self.chance(0.03):
            return {"type": "ping", "subject": subject}
        gone = self.chance(0.01)
        return {
            "facts": [
                {"subject": subject, "predicate": name, "value": None if gone else self.level()}
                for name in (
                    names if gone else self.dice.sample(names, self.dice.choice([1, 1, 2]))
                )
            ]
        }

    def level(self):
        return self.dice.randint(7, 9) if self.chance(0.15) else self.dice.randint(0, 6)
