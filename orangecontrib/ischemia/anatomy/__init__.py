"""The heart's segments, walls and arteries; the torso, its electrodes and their leads."""
