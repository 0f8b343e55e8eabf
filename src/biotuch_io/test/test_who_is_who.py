"""People in another tool's files keep their identity, in whatever order each frame lists them."""

import numpy as np
from biotuch_io.importers.people import Seen, chosen, people_of

SLIM, STOUT, TALL = 3 * np.eye(10)[:3]


def followed(*people, fps=10):
    """Each person is their shape, and an x for each frame or None. Returns the x of whoever starts on the left."""
    random = np.random.default_rng(0)
    frames = []
    for places in zip(*(xs for _, xs in people), strict=True):
        pairs = [(shape, x) for (shape, _), x in zip(people, places, strict=True) if x is not None]
        frame = [Seen(np.array([x, 0, random.normal(3, 0.1)]), random.normal(shape, 0.2)) for shape, x in pairs]
        frames.append([frame[index] for index in random.permutation(len(frame))])
    indices = chosen(people_of(frames, np.arange(len(frames)) / fps), frames, 1).indices
    return [frame[indices[row]].place_m[0] if row in indices else None for row, frame in enumerate(frames)]


def test_twins_who_cross_keep_their_own_ways_even_if_one_is_hidden_meanwhile():
    across = np.linspace(-1.5, 1.5, 30).tolist()
    hidden = [x if abs(x) > 0.25 else None for x in across]
    assert followed((SLIM, hidden), (SLIM, across[::-1])) == hidden


def test_neither_a_bystander_nor_a_stranger_takes_the_place_of_somebody_who_is_away():
    wearer = [-1.0] * 5 + [None] * 60 + [2.0] * 5
    bystander = [1.0] * 20 + np.linspace(1, -1, 20).tolist() + [-1.0] * 30
    stranger = [None] * 8 + [-1.0] * 15 + [None] * 47
    assert followed((SLIM, wearer), (SLIM, bystander), (TALL, stranger)) == wearer


def test_somebody_alone_may_jump_about_and_return_but_is_not_replaced():
    wearer = [0.0, 5.0, -5.0] + [None] * 50 + [1.0] * 3
    stranger = [None] * 20 + [0.0] * 10 + [None] * 26
    assert followed((SLIM, wearer), (STOUT, stranger)) == wearer
