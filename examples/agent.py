"""An agent that fetches things in a house where things get moved.

At each step it perceives a room, remembers what it sees there, recalls where the thing that it is asked for was, and
acts by going there. Its short-term memory fades. Now and then it sleeps, which consolidates that into a long-term one.

    pip install ./clients/python matplotlib
    python examples/agent.py --plot forgetting.svg    # with a server running
"""

import argparse
import random
from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import mean

from matplotlib.figure import Figure
from recency import Client, Match

ROOMS = ["kitchen", "hall", "study", "attic", "cellar", "garage", "bedroom", "shed"]
COLOURS = ["red", "yellow", "green", "purple", "silver", "black"]
NOUNS = ["kettle", "ladder", "umbrella", "notebook", "hammer", "blanket", "torch", "scissors", "teapot", "backpack"]
THINGS = [f"{colour} {noun}" for colour in COLOURS for noun in NOUNS]
HALF_LIFE = 15  # In trials: each sighting is one.
GLIMPSE = 3  # The things noticed in a room.
MOVE_CHANCE = 0.25  # That something is moved in a step.
SLEEP_EVERY = 10  # Steps: soon enough that nothing has left the short-term memory unconsolidated.


class House:
    def __init__(self, chance: random.Random) -> None:
        self.chance = chance
        self.room_of = {thing: chance.choice(ROOMS) for thing in THINGS}

    def change(self) -> None:
        if self.chance.random() < MOVE_CHANCE:
            self.room_of[self.chance.choice(THINGS)] = self.chance.choice(ROOMS)

    def look(self, room: str) -> list[str]:
        here = [thing for thing in THINGS if self.room_of[thing] == room]
        return self.chance.sample(here, min(GLIMPSE, len(here)))

    def ask(self) -> tuple[str, str]:
        """A thing, and its name as someone types it: often with a capital, and a letter missing."""
        thing = self.chance.choice(THINGS)
        slip = self.chance.randrange(2 * len(thing))
        return thing, (thing[:slip] + thing[slip + 1 :]).capitalize()


class Agent:
    def __init__(self, client: Client) -> None:
        # Unnamed and with a time to live, so that a crashed run leaves nothing behind.
        self.short_term = client.create(x="text", y="text", half_life=HALF_LIFE, ttl_seconds=3600)
        self.long_term = client.create(x="text", y="text", model="modern", ttl_seconds=3600)

    def remember(self, things: list[str], room: str) -> None:
        # A pair replaces the one with the same x, so the latest sighting wins.
        if things:
            self.short_term.train((thing, room) for thing in things)

    def recall(self, name: str) -> tuple[str, str | None]:
        """Which memory knows where the thing is, and the room."""
        for source, memory in (("short-term", self.short_term), ("long-term", self.long_term)):
            if match := memory.recall(name).match:
                return source, match.y
        return "guess", None

    def sleep(self) -> None:
        self.short_term.consolidate(self.long_term)


class Study:
    """Watches from outside: how often the agent is right, and what it retains of a sighting of each age."""

    def __init__(self) -> None:
        self.asked: Counter[str] = Counter()
        self.right: Counter[str] = Counter()
        self.trials = 0
        self.seen_at: dict[str, int] = {}
        self.curves: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))

    def saw(self, things: Iterable[str]) -> None:
        for thing in things:
            self.trials += 1
            self.seen_at[thing] = self.trials

    def probe(self, agent: Agent, house: House) -> None:
        things = list(self.seen_at)
        replies = zip(things, agent.short_term.recall_batch(things), agent.long_term.recall_batch(things), strict=True)
        for thing, short, long in replies:
            age = (self.trials - self.seen_at[thing]) // 5 * 5
            recent, lasting = own(short.match, thing), own(long.match, thing)
            answer = recent or lasting
            self.curves["Short-term: recalled"][age].append(recent is not None)
            self.curves["Short-term: strength"][age].append(recent.strength if recent else 0)
            self.curves["Either memory: recalled"][age].append(answer is not None)
            self.curves["Either memory: still true"][age].append(bool(answer and answer.y == house.room_of[thing]))

    def report(self) -> None:
        print(f"{'answered by':<12} {'asked':>6} {'right':>6}")
        for source in ("short-term", "long-term", "guess"):
            print(f"{source:<12} {self.asked[source]:>6} {self.right[source] / max(self.asked[source], 1):>6.0%}")
        print(f"Accuracy: {self.right.total() / self.asked.total():.0%}, against {1 / len(ROOMS):.0%} by chance.")

    def plot(self, path: str) -> None:
        figure = Figure(figsize=(8, 4), layout="constrained")
        axes = figure.subplots()
        styles = [("C0", "-"), ("C0", "--"), ("C1", "-"), ("C1", "--")]
        for (label, by_age), (colour, dashes) in zip(self.curves.items(), styles, strict=False):
            ages = sorted(age for age in by_age if age < 8 * HALF_LIFE)
            axes.plot([age + 2 for age in ages], [mean(by_age[age]) for age in ages], colour + dashes, label=label)
        axes.set(title=f"The agent's forgetting curve (short-term half-life: {HALF_LIFE} trials)", ylim=(-0.03, 1.05))
        axes.set(xlabel="Trials since the thing was last seen", ylabel="Share of things, or mean strength")
        axes.set_xticks(range(0, 8 * HALF_LIFE + 1, HALF_LIFE))
        axes.grid(alpha=0.25)
        axes.legend(loc="center right")
        figure.savefig(path)


def own(match: Match | None, thing: str) -> Match | None:
    """A match on a similar name is no memory of this thing."""
    return match if match and match.x == thing else None


def live(agent: Agent, steps: int, chance: random.Random) -> Study:
    house, study, room = House(chance), Study(), ROOMS[0]
    for step in range(1, steps + 1):
        house.change()
        seen = house.look(room)  # Perceive.
        agent.remember(seen, room)  # Remember.
        wanted, name = house.ask()
        source, recalled = agent.recall(name)  # Recall.
        room = recalled or chance.choice(ROOMS)  # Act.
        if step % SLEEP_EVERY == 0:
            agent.sleep()

        study.saw(seen)
        study.asked[source] += 1
        study.right[source] += room == house.room_of[wanted]
        study.probe(agent, house)
    return study


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plot", default="forgetting.svg", help="an .svg or .png file (default: %(default)s)")
    args = parser.parse_args()
    if args.steps < 1:
        parser.error("--steps must be at least 1")
    agent = Agent(Client())
    try:
        study = live(agent, args.steps, random.Random(args.seed))
    finally:
        agent.short_term.delete()
        agent.long_term.delete()
    study.report()
    study.plot(args.plot)
    print(f"The forgetting curve is in {args.plot}.")


if __name__ == "__main__":
    main()
