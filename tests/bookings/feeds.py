"""Small calendar feeds, written in place."""


def event(*lines, uid="one"):
    return "\n".join(["BEGIN:VEVENT", f"UID:{uid}", *lines, "END:VEVENT"])


def feed(*components):
    text = "\n".join(["BEGIN:VCALENDAR", "VERSION:2.0", *components, "END:VCALENDAR", ""])
    return text.replace("\n", "\r\n").encode()
