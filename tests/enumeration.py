"""Every way to play a block, one at a time, as an independent answer for gains, costs and information."""

import literal
import numpy as np
from literal import look_aheads, open_actions


def chances(agent, values, block, step, state, look_ahead):
    actions = open_actions(agent.task, block, step, state)
    if "beta" in values:
        row = block | {"step": step + 1, "state": state}
        return {a: literal.choice_probability(agent, values, {}, row | {"action": a}, look_ahead) for a in actions}
    q = np.array([literal.q_value(agent, values, {}, block, step, state, a, look_ahead) for a in actions])
    best = (q > q.max() - 1e-9) | (agent.strategy.name == "random")
    return dict(zip(actions, best / best.sum(), strict=True))


def paths(agent, values, block, depth, step=0, state=None):
    """Pairs of a probability and a path, which lists (action, transition, outcome)."""
    if step == block["steps"]:
        return [(1.0, ())]
    state, found = block["start"] if step == 0 else state, []
    options = [
        chances(agent, values, block, step, state, n)
        for n in look_aheads(agent.depth_rule, depth, step, block["steps"])
    ]
    for action in options[0]:
        move, chance = agent.task.rule(block, step, state, action), np.mean([option[action] for option in options])
        for outcome in move.outcomes:
            for later, path in paths(agent, values, block, depth, step + 1, outcome.state):
                found.append((chance * outcome.probability * later, ((action, move, outcome), *path)))
    return found


def believed(agent, move):
    top = max(outcome.probability for outcome in move.outcomes)
    return [end for end in move.outcomes if end.probability == top or not agent.strategy.name.endswith("pruning")]


def nodes(agent, block, step, state, look_ahead):
    if look_ahead == 0:
        return 0
    moves = [agent.task.rule(block, step, state, a) for a in open_actions(agent.task, block, step, state)]
    return sum(1 + nodes(agent, block, step + 1, o.state, look_ahead - 1) for m in moves for o in believed(agent, m))


def gain_and_replanning(agent, values, block, depth):
    gain = replanned = 0
    for chance, path in paths(agent, values, block, depth):
        for step, (_, move, outcome) in enumerate(path, 1):
            gain += chance * (outcome.reward - move.cost)
            if step < block["steps"] and outcome not in believed(agent, move):
                sizes = [
                    nodes(agent, block, step, outcome.state, n)
                    for n in look_aheads(agent.depth_rule, depth, step, block["steps"])
                ]
                replanned += chance * np.mean(sizes)
    return gain, replanned
