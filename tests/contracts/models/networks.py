import respectra as rs
from tests.contracts.case import Case

QUICK = {"hidden": (24, 24), "n_steps": 150, "n_networks": 2, "cells": 24}

CASES = [
    Case("PixelNet", lambda camera: rs.PixelNet(camera=camera, **QUICK)),
    Case("SceneNet", lambda camera: rs.SceneNet(camera=camera, layers=5, **QUICK)),
]
