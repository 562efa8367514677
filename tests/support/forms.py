def as_shown(form):
    """What a browser sends for a form that nobody has touched, with each field's hidden first value."""
    values = {field: field.value() for field in form}
    shown = {field.html_name: value for field, value in values.items() if value is not None}
    return shown | {field.html_initial_name: shown.get(field.html_name, "") for field in values}
