# Ten years of daily flow and weather on the Fulda, from the spotpy package. 1987-88 tests.
source: fulda
area: 2976  # km²
latitude: 51
