"""The sales desk's look and its side bar."""

UNFOLD_LOOK = {"SITE_SUBHEADER": "Sales desk", "SITE_SYMBOL": "memory"}
