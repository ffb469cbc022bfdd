async def click(app, text):
    """On the second cell of the first place that shows this text."""
    row = next(y for y, line in enumerate(app.lines) if text in line)
    await app.pilot.click(offset=(app.lines[row].index(text) + 1, row))
    await app.press()
