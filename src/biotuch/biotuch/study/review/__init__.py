"""`biotuch review`: a browser page on which a person accepts, corrects or excludes a study's touches.

`entries.py` lists what there is to look at, and `decisions.py` turns each decision into labels. `desk.py` saves those
at once, and then corrects the result. Each browser has a `tab.py`, which `sheet.py` draws. `serving.py` runs them all.
"""
