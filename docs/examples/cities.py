"""Recover a map of Europe from nothing but the distances between its cities."""

import matplotlib.pyplot as plt
import numpy as np
from scipy.linalg import orthogonal_procrustes

import lowdim.plot

world = lowdim.datasets.cities()
european = np.char.startswith(world.target, "Europe/") & (world.data[:, 1] < 40)
places = world.data[european]
names = [zone.split("/")[1] for zone in world.target[european]]

kilometres = lowdim.distances(places, metric="haversine")
fit = lowdim.metric_mds(kilometres, 2, metric="precomputed")
worst = np.abs(lowdim.distances(fit.embedding) - kilometres).max()
print(f"{len(places)} cities, up to {kilometres.max():,.0f} km apart")
print(f"stress {fit.stress:.4f}; no distance is off by more than {worst:.0f} km")

# Distances say nothing of where north is, so turn the map towards the compass.
east_north = places[:, ::-1] - places[:, ::-1].mean(axis=0)
turn, _ = orthogonal_procrustes(fit.embedding, east_north)

figure, ax = plt.subplots(figsize=(8, 7), layout="compressed")
lowdim.plot.scatter(fit.embedding @ turn, labels=names, ax=ax)
ax.margins(0.12)
ax.set(title="Europe, from its distances alone", xlabel="km", ylabel="km")
figure.savefig("cities.png", dpi=120)
print("wrote cities.png")
