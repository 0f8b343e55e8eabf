"""An estimate and a contact state to a body whose contacts are closed.

The method is one objective over the joints' angles (`fit/objective.py`):

    what is seen + anatomy + the floor + the posture + contact + non-penetration + time

Each frame goes through five steps, which `live/live_refiner.py` and `offline_refiner.py` only put in order.

1. Observe (`moments.py`). Smooth the estimate, and note which touch the frame belongs to.
2. Search (`search/`). Now and then, recognise a two-handed posture, or else try each hand on its nearest regions.
3. Choose (`search/choice.py`). Keep the likeliest account of what touches what, over the touch so far.
4. Fit. Live, minimise the objective on the newest frame, with the last one fixed (`fit/following.py`). Offline, do that
   along each touch, and then minimise it over all the frames at once (`fit/whole_clip.py`).
5. Judge (`verdict.py`). Measure the contacts, and say what is doubtful.

With our own estimator's sightings the whole body is fitted. With any other's, only arms and fingers move.
"""
