"""Where each panel goes at a given terminal size."""

from dataclasses import dataclass

from textual.geometry import Region

SMALLEST = (72, 18)
WIDE = 110  # from here the table and the view stand side by side
VERY_WIDE = 150  # on a short screen, a view that is mostly text needs this much to share it
TALL = 30  # rows of body from which the samplers and findings fit under the table
TABLE_ROWS = 9  # a heading and eight tokens
VIEW_ROWS = 14
CHART_ROWS = 10
STRIP_ROWS = 4
LOWER_ROWS = (5, 6)  # the samplers and the findings with their borders: the fewest rows, and the usual
FINDINGS_ROWS = 10
STEPS_ROWS = 7


@dataclass(frozen=True)
class Needs:
    table_rows: int  # inside its box, with nothing scrolled away
    sampler_rows: int
    draws_view: bool
    zoom: bool
    strip: bool
    note: bool
    caption_rows: int  # 0 outside a tour
    softmax_table: bool
    on_samplers: bool  # they have the focus, so they are shown even where they would give way
    presenting: bool
    view_wants_room: bool = False  # the panels under it give way


def arrange(width: int, height: int, needs: Needs) -> dict[str, Region]:
    screen = Region(0, 0, width, height)
    if width < SMALLEST[0] or height < SMALLEST[1]:
        return {"too_small": screen}
    if needs.presenting:
        return _presented(screen, needs)
    rows = {"header": 2, "dial": 2 if height >= 36 else 1, "body": None, "note": int(needs.note)}
    places = _stacked(screen, rows | {"tour": needs.caption_rows, "footer": 1})
    body = places.pop("body")
    if not needs.caption_rows:
        # It is written into the bottom border of whatever stands above, and so costs no row.
        places["status"] = Region(0, body.bottom - 1, width, 1)
    return places | _body(body, needs)


def is_joined(places: dict[str, Region]) -> bool:
    """Whether the strip's top border is the table's bottom one."""
    table, strip = places.get("tokens"), places.get("strip")
    return bool(table and strip and table.width == strip.width and table.bottom == strip.y)


def _stacked(area: Region, heights: dict[str, int | None]) -> dict[str, Region]:
    """From the top down. The panel whose height is None takes what the others leave."""
    places, y, rest = {}, area.y, area.height - sum(filter(None, heights.values()))
    for name, height in heights.items():
        if (rows := rest if height is None else height) > 0:
            places[name] = Region(area.x, y, area.width, rows)
            y += rows
    return places


def _strip_rows(height: int) -> int:
    return STRIP_ROWS if height < TALL else 5 if height < 42 else 7


def _presented(screen: Region, needs: Needs) -> dict[str, Region]:
    height = screen.height - needs.caption_rows
    return _stacked(
        screen,
        {
            "question": 1 if height < TALL else 3,
            "dial": 1 if height < 22 else 3 if height < TALL else 4,
            "chart" if needs.draws_view else "view": None,
            "strip": STRIP_ROWS if height < 22 else 5 if height < 36 else 7 if height < 48 else 9,
            "tour": needs.caption_rows,
            "footer": 1,
        },
    )


def _body(body: Region, needs: Needs) -> dict[str, Region]:
    wide, strip = body.width >= WIDE, _strip_rows(body.height) if needs.strip else 0
    if needs.zoom and not (needs.draws_view and needs.on_samplers):
        return _stacked(body, {"view": None, "strip": strip})
    left_width = min(max(body.width // 2, 62), 92)
    # A lesson's caption and strip take rows from a view, so it gets the whole width in return.
    takes_the_width = needs.caption_rows and not needs.draws_view and body.width < VERY_WIDE
    if wide and body.height >= TALL and not needs.zoom and not takes_the_width:
        places = _stacked(body, {"columns": None, "strip": strip})
        left, right = places.pop("columns").split_vertical(left_width)
        return places | _column(left, needs, has_strip=bool(strip)) | {"view": right}
    lower = _lower_rows(body.height - strip, needs)
    if body.height - strip - lower < TABLE_ROWS - 2:
        strip = 0
    places = _stacked(body, {"main": None, "strip": strip, "lower": lower})
    if lower:
        samplers = left_width if wide else body.width * (23 if needs.on_samplers else 19) // 40
        halves = places.pop("lower").split_vertical(samplers)
        places |= dict(zip(("samplers", "findings"), halves, strict=True))
    main = places.pop("main")
    has_room = main.height >= VIEW_ROWS if needs.draws_view else body.width >= VERY_WIDE
    if wide and has_room and not needs.zoom:
        return places | dict(zip(("tokens", "view"), main.split_vertical(left_width), strict=True))
    # Above another view the table has a steady height, or it would come and go as a text is written.
    table_rows = needs.table_rows if needs.draws_view else max(needs.table_rows, TABLE_ROWS)
    table_rows += bool(needs.caption_rows)  # for the softmax line
    table = min(table_rows + 2, max(main.height // 2, TABLE_ROWS + 2))
    if not needs.zoom and main.height - table >= (CHART_ROWS if needs.draws_view else VIEW_ROWS):
        return places | _stacked(main, {"tokens": table, "view": None})
    return places | {"tokens" if needs.draws_view and not needs.zoom else "view": main}


def _lower_rows(height: int, needs: Needs) -> int:
    """The samplers and findings give way to a lesson or the softmax table, unless they have the focus."""
    if needs.view_wants_room and not needs.on_samplers:
        return 0
    fewest, usual = LOWER_ROWS
    main = min(needs.table_rows, TABLE_ROWS) + 1 if needs.draws_view else VIEW_ROWS
    if needs.draws_view and needs.softmax_table:
        main = min(needs.table_rows, TABLE_ROWS + 3) + 1  # with its sum, and lines for the cuts
    elif needs.draws_view and needs.caption_rows:
        main += 1  # for the softmax line
    wanted = max(FINDINGS_ROWS if height >= TALL else usual, needs.sampler_rows + 2)
    if height - main >= fewest:
        return min(wanted, height - main)
    gives_way = needs.caption_rows or (needs.draws_view and (needs.softmax_table or height < 13))
    if gives_way and not needs.on_samplers:
        return 0
    return fewest - 1 if needs.caption_rows else fewest


def _column(area: Region, needs: Needs, has_strip: bool) -> dict[str, Region]:
    samplers = min(
        needs.sampler_rows + 3, max(area.height // 3, area.height - TABLE_ROWS - 2 - LOWER_ROWS[1])
    )
    spare = area.height - samplers - (needs.table_rows + 2)
    steps = STEPS_ROWS if spare >= FINDINGS_ROWS + STEPS_ROWS else 0
    fewest = LOWER_ROWS[1] if samplers > area.height // 3 else area.height // 4 + 1
    findings = min(max(spare - steps - (0 if steps else 2), fewest), FINDINGS_ROWS)
    # Rows that a short table would leave blank go to the strip.
    rows = _strip_rows(area.height)
    table = max(needs.table_rows, TABLE_ROWS) + 2
    strip = rows if not has_strip and area.height - steps - samplers - findings - table >= rows else 0
    heights = {"tokens": None, "strip": strip, "steps": steps, "samplers": samplers, "findings": findings}
    return _stacked(area, heights)
