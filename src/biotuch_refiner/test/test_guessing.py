"""Contact, guessed with no sensor."""

from dataclasses import replace

import numpy as np
import pytest
from biotuch_core.records import Contact
from biotuch_refiner.guessing import ContactGuesser


@pytest.mark.parametrize("gesture", ["cheek", "hand_back", "hug"])
def test_a_touch_is_guessed_and_hands_at_rest_are_not(model, perform, gesture):
    _, observations = perform(gesture)
    guesser = ContactGuesser(model)
    guesses = np.array([guesser.step(estimate) for estimate, _ in observations])
    is_touching = np.array([contact is Contact.CONTACT for _, contact in observations])
    assert np.mean(guesses[is_touching] == Contact.CONTACT) > 0.7
    assert np.mean(guesses[~is_touching] == Contact.FREE) > 0.7
    assert guesses[0] == guesses[-1] == Contact.FREE


def test_without_a_body_the_guess_is_unknown(model, perform):
    estimate, _ = perform("cheek")[1][0]
    assert ContactGuesser(model).step(replace(estimate, body=None)) is Contact.UNKNOWN
