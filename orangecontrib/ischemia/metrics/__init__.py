"""Scores, calibration and confidence intervals.

Every interval is computed in two steps. ``jackknife`` estimates a statistic's variance over patients, and
``intervals`` (one score) or ``differences`` (two scores) converts that variance to a 95% interval.
"""
