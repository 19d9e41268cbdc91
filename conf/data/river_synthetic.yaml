# A synthetic river with rain, temperature and evaporation, daily, 2001-2010.
# data.station=1, 2, ... gives other ones.
source: river_synthetic
