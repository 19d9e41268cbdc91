# One of 19 French basins, daily, 1999-2018, by data.station. It is downloaded once.
source: camels_fr
