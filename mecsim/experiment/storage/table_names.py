"""The tables of results. Each is `<name>.csv` in a results folder."""

# Every folder has these, even with no rows.
ALWAYS = ("runs", "devices", "types", "series", "shares")
# These are written only if some run has rows for them, and read as empty where they are missing.
OPTIONAL = ("latency", "variants", "nodes", "node_series", "paths", "tracks", "coverage", "arrays")
TABLES = (*ALWAYS, *OPTIONAL)
DERIVED = ("summary", "differences")

TEXT_COLUMNS = ("policy", "reference", "user", "class", "type", "variant_name")
