"""A file becomes a table, in stages.

| module | from | to |
| --- | --- | --- |
| `cells` | bytes | rows of text cells |
| `layout`, with `header` and `preamble` | rows | named columns, without titles and comments |
| `stacked` | all rows | those that data.where picks |
| `time_columns`, with `dates` and `water_years` | columns | a time for each row |
| `wide` | a column per month, day or hour | one column |
| `numbers` | text | floats and gaps |
| `merge` | rows and files | one row per time |

`read` opens the sources and `stages` runs the rest. What the stages know about names, units and
zones is in the tables of `vocabulary`, `units` and `zones`.
"""
