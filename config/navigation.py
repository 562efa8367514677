"""The sales desk's look and its side bar."""

UNFOLD_LOOK = {
    "SITE_SUBHEADER": "Sales desk",
    "SITE_SYMBOL": "memory",
    "STYLES": ["/static/config/desk.css"],
    "COLORS": {
        "primary": {
            "50": "#eef2ff",
            "100": "#e0e7ff",
            "200": "#c7d2fe",
            "300": "#a5b4fc",
            "400": "#818cf8",
            "500": "#818cf8",
            "600": "#4f46e5",
            "700": "#4338ca",
            "800": "#3730a3",
            "900": "#312e81",
            "950": "#1e1b4b",
        }
    },
}
