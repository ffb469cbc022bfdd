"""Where each panel goes at a given terminal size."""

from dataclasses import dataclass

from textual.geometry import Region

SMALLEST = (72, 18)
WIDE = 110  # from here the table and the view stand side by side
VERY_WIDE = 150  # on a short screen, a view that is mostly text needs this much to share it
TALL = 30  # rows of body from which the samplers and statistics fit under the table
SAMPLERS_SHARE = 0.54
TOUR_ROWS = 3
MAIN_ROWS = 11  # eight tokens with a heading and borders
STRIP_ROWS = 6  # four samplers with borders
STATISTICS_ROWS = 8
STEPS_ROWS = 7
CHART_ROWS = 14


@dataclass(frozen=True)
class Needs:
    tokens: int
    steps: int
    view: str
    zoom: bool
    note: bool
    tour: bool


def arrange(width: int, height: int, needs: Needs) -> dict[str, Region]:
    if width < SMALLEST[0] or height < SMALLEST[1]:
        return {"too_small": Region(0, 0, width, height)}
    # A tour's caption takes the status line's row; a message then lies over the footer.
    lower = {
        "note": int(needs.note),
        "tour": TOUR_ROWS * needs.tour,
        "status": int(not needs.tour),
        "footer": 1,
    }
    places = _stacked(
        Region(0, 0, width, height), {"header": 2, "body": height - 2 - sum(lower.values()), **lower}
    )
    return places | _body(places.pop("body"), needs)


def _stacked(area: Region, heights: dict[str, int]) -> dict[str, Region]:
    places, y = {}, area.y
    for name, height in heights.items():
        if height > 0:
            places[name] = Region(area.x, y, area.width, height)
            y += height
    return places


def _body(body: Region, needs: Needs) -> dict[str, Region]:
    wide, draws = body.width >= WIDE, needs.view == "draws"
    if needs.zoom and (wide or not draws):
        return {"view": body}
    left_width = min(max(body.width // 2, 60), 92)
    if wide and body.height >= TALL:
        left, right = body.split_vertical(left_width)
        return _column(left, needs) | {"view": right}
    wanted = max(STATISTICS_ROWS, needs.steps + 2) if draws or body.height >= TALL else STRIP_ROWS
    main, strip = body.split_horizontal(body.height - max(min(wanted, body.height - MAIN_ROWS), STRIP_ROWS))
    samplers, statistics = strip.split_vertical(left_width if wide else int(body.width * SAMPLERS_SHARE))
    places = {"samplers": samplers, "statistics": statistics}
    if wide and (draws or body.width >= VERY_WIDE):
        return places | dict(zip(("tokens", "view"), main.split_vertical(left_width), strict=True))
    table = min(needs.tokens + 3, max(main.height // 2, MAIN_ROWS))
    if not needs.zoom and main.height - table >= (CHART_ROWS - 4 if draws else CHART_ROWS):
        return places | _stacked(main, {"tokens": table, "view": main.height - table})
    return places | {"tokens" if draws and not needs.zoom else "view": main}


def _column(area: Region, needs: Needs) -> dict[str, Region]:
    samplers = min(needs.steps + 3, area.height // 3)
    rest = area.height - samplers - STATISTICS_ROWS
    spare = rest - (needs.tokens + 3)
    steps = 0 if spare < STEPS_ROWS else STEPS_ROWS if spare >= STEPS_ROWS + 3 else spare
    recent = spare - steps if spare - steps >= 3 else 0
    heights = {"tokens": rest - steps - recent, "samplers": samplers, "statistics": STATISTICS_ROWS}
    return _stacked(area, heights | {"steps": steps, "recent": recent})
